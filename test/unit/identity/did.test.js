import { base58 } from '@scure/base';
import {
  createDid,
  didDocument,
  publicKeyFromDid,
  resolveDid,
  resolveKey,
  senderId,
} from '../../../shared/identity/did.ts';
import { sha256 } from '../../../shared/hash.ts';
import { agent, principal } from '../../support/delegations.js';
import { fakeFetch, redirectTo } from '../../support/fake-fetch.js';

const key = Buffer.from(agent.hex, 'hex');
const multibase = (prefix, bytes) => `z${base58.encode(Buffer.concat([Buffer.from(prefix, 'hex'), bytes]))}`;
const SMALL_ORDER = Buffer.from(`01${'00'.repeat(31)}`, 'hex');

describe('did:aps and did:key', () => {
  test('creation gives multibase with the ed01 prefix', () => {
    expect(createDid(agent.hex, 'aps')).toBe(`did:aps:${multibase('ed01', key)}`);
  });

  test('the did:aps document has one verification method', () => {
    const did = createDid(agent.hex, 'aps');
    expect(didDocument(did).verificationMethod).toEqual([
      { id: `${did}#key-1`, type: 'Ed25519VerificationKey2020', controller: did, publicKeyMultibase: did.slice(8) },
    ]);
  });

  test.each(['key', 'aps'])('did:%s round-trips to the same key', async (method) => {
    expect(publicKeyFromDid(createDid(key, method))).toEqual(key);
    expect(await resolveDid(createDid(agent.publicKey, method))).toMatchObject({ public_key: key, method });
  });

  test('legacy hex resolves', async () => {
    expect((await resolveDid(`did:aps:${agent.hex}`)).public_key).toEqual(key);
  });

  test('the sender id is the first 16 bytes of the hash', () => {
    expect(senderId(key)).toBe(sha256(key).subarray(0, 16).toString('hex'));
  });

  test.each([
    ['did:agentid:x', 'method_unsupported'],
    [undefined, 'method_unsupported'],
    [`did:key:${multibase('e701', Buffer.alloc(33, 2))}`, 'key_type_unsupported'],
    [`did:key:${multibase('ed01', key.subarray(1))}`, 'key_extraction_failed'],
    [`did:key:${multibase('ed01', SMALL_ORDER)}`, 'key_extraction_failed'],
    [`did:aps:${SMALL_ORDER.toString('hex')}`, 'key_extraction_failed'],
    [`did:key:${agent.hex}`, 'key_extraction_failed'],
    ['did:key:z0OIl', 'key_extraction_failed'],
  ])('%s is refused with %s', (did, code) => expect(resolveDid(did)).rejects.toMatchObject({ code }));
});

describe('did:web', () => {
  const DID = 'did:web:shop.example';
  const URL = 'https://shop.example/.well-known/did.json';
  const forms = [
    { type: 'Ed25519VerificationKey2020', publicKeyMultibase: multibase('ed01', key) },
    { type: 'Ed25519VerificationKey2018', publicKeyBase58: base58.encode(key) },
    { type: 'JsonWebKey2020', publicKeyJwk: { kty: 'OKP', crv: 'Ed25519', x: agent.publicKey } },
    { type: 'Multikey', publicKeyMultibase: multibase('ed01', key) },
  ];
  const documentOf = (...verificationMethod) => ({ id: DID, verificationMethod });
  const resolve = (route, more) => resolveDid(DID, { fetch: fakeFetch({ [URL]: route, ...more }) });

  test.each(forms)('reads a $type', async (method) => {
    expect(await resolve(documentOf(method))).toMatchObject({ public_key: key, method: 'web', metadata: { url: URL } });
  });

  test('prefers multibase, wherever it is listed', async () => {
    const jwk = { publicKeyJwk: { kty: 'OKP', crv: 'Ed25519', x: principal.publicKey } };
    expect((await resolve(documentOf(jwk, forms[0]))).public_key).toEqual(key);
  });

  test.each([
    ['did:web:shop.example:users:a%20b', 'https://shop.example/users/a%20b/did.json'],
    ['did:web:shop.example%3A8443', 'https://shop.example:8443/.well-known/did.json'],
  ])('%s is read from %s', async (id, url) => {
    const fetch = fakeFetch({ [url]: { ...documentOf(forms[0]), id } });
    expect(await resolveKey(id, { fetch })).toBe(agent.publicKey);
    expect(fetch.requests[0].headers['user-agent']).toContain('Tributary');
  });

  test.each(['', 'a.example%2Fx', 'me%40a.example', 'a.example:..:x', 'a.example:%2e%2e', 'a.example%3A99999'])(
    'did:web:%s is refused without a request',
    async (id) => {
      const fetch = fakeFetch({});
      await expect(resolveDid(`did:web:${id}`, { fetch })).rejects.toMatchObject({ code: 'did_not_found' });
      expect(fetch.requests).toEqual([]);
    },
  );

  test.each([
    ['a 404', () => new Response(null, { status: 404 }), 'did_not_found'],
    ['a network failure', () => Promise.reject(new TypeError('fetch failed')), 'did_not_found'],
    ['a redirect to http', redirectTo('http://shop.example/did.json'), 'did_not_found'],
    ["another's document", { ...documentOf(forms[0]), id: 'did:web:other.example' }, 'key_extraction_failed'],
    ['no methods', documentOf(), 'key_extraction_failed'],
    ['a method with no key', documentOf({ type: forms[0].type }), 'key_extraction_failed'],
    [
      'a small-order key',
      documentOf({ ...forms[1], publicKeyBase58: base58.encode(SMALL_ORDER) }),
      'key_extraction_failed',
    ],
    ['no Ed25519 key', documentOf({ publicKeyJwk: { kty: 'EC', crv: 'P-256' } }), 'key_type_unsupported'],
  ])('%s is refused', (_name, route, code) => expect(resolve(route)).rejects.toMatchObject({ code }));
});

describe('resolveKey', () => {
  test.each([agent.hex.toUpperCase(), ` ${agent.publicKey}\n`, `${agent.publicKey}=`, ` ${createDid(key)}\n`])(
    'reads %j',
    async (text) => expect(await resolveKey(text)).toBe(agent.publicKey),
  );

  test.each(['', 'nonsense', agent.hex.slice(1), SMALL_ORDER.toString('base64url')])('refuses %j', (text) =>
    expect(resolveKey(text)).rejects.toMatchObject({ code: 'invalid_key' }),
  );
});
