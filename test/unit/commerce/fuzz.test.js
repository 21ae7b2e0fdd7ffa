import fc from 'fast-check';
import { signAps, signedBytes } from '../../../shared/commerce/aps-signing.ts';
import { commercePreflightFromManifest, generateCommerceReceiptFromIntent } from '../../../shared/commerce/bridge.ts';
import { verifyDelegationChain } from '../../../shared/commerce/chain.ts';
import { verifyCommerceReceipt } from '../../../shared/commerce/receipt.ts';
import { TributaryError } from '../../../shared/errors.ts';
import { checkAgentDocument } from '../../../shared/identity/agent-check.ts';
import { checkAgentJson } from '../../../shared/identity/agent-json.ts';
import { createDid, didDocument, resolveDid, resolveKey } from '../../../shared/identity/did.ts';
import { isObject } from '../../../shared/json.ts';
import { agent, agentDocumentWith, chainOf, manifestWith, principal } from '../../support/delegations.js';

const RUNS = { seed: 20260101, numRuns: 600 };
// Long enough that a quadratic pattern or decoder would outlast the suite's timeout.
const LONG = ['a', 'a.', '-', ':', '2', ' ', '@a.'].map((unit) => `${unit.repeat(300_000)}!`);
const DEEP = JSON.parse('['.repeat(3000) + ']'.repeat(3000));
const AWKWARD = [undefined, null, '', '\0', '\ud800', '__proto__', -1, 1e308, 5e-324, [], {}, { toString: 1 }, DEEP];
const values = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(...AWKWARD));

function pathsIn(value) {
  if (typeof value !== 'object' || value === null) return [[]];
  return [[], ...Object.keys(value).flatMap((key) => pathsIn(value[key]).map((path) => [key, ...path]))];
}

function replaced(value, [key, ...rest], replacement) {
  if (key === undefined) return replacement;
  const member = replaced(value[key], rest, replacement);
  return Array.isArray(value) ? value.with(Number(key), member) : { ...value, [key]: member };
}

/** Runs `check` on the document with one part replaced: by random values, then by very long text everywhere. */
async function fuzz(document, check) {
  const paths = pathsIn(document);
  const run = async (path, value) => void (await check(replaced(document, path, value)));
  await fc.assert(fc.asyncProperty(fc.constantFrom(...paths), values, run), RUNS);
  for (const path of paths) for (const text of LONG) await run(path, text);
}

const keyOrRefusal = (resolving) =>
  resolving.then(
    (result) => expect(result.public_key ?? Buffer.from(result, 'base64url')).toHaveLength(32),
    (error) => expect(error).toBeInstanceOf(TributaryError),
  );

test('DIDs resolve or are refused with a code', async () => {
  const fetch = async () => new Response(null, { status: 404 });
  const prefixes = ['', 'did:', 'did:key:z', 'did:aps:', 'did:web:', createDid(agent.hex).slice(0, -3)];
  const tails = fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^[a-f1-9%:.]{0,64}$/));
  const resolve = (prefix, tail) => keyOrRefusal(resolveKey(prefix + tail, { fetch }));
  await fc.assert(fc.asyncProperty(fc.constantFrom(...prefixes), tails, resolve), RUNS);
  for (const prefix of prefixes) for (const tail of LONG) await resolve(prefix, tail);
});

test('did:web documents resolve or are refused with a code', () => {
  const id = 'did:web:shop.example';
  const { verificationMethod } = didDocument(createDid(agent.hex));
  return fuzz({ id, verificationMethod }, (document) =>
    keyOrRefusal(resolveDid(id, { fetch: async () => Response.json(document ?? null) })),
  );
});

test('agent/1 documents get a verdict', () =>
  fuzz(agentDocumentWith({}, { policies: { humanApprovalFor: ['book'] } }), (document) => {
    const { valid, errors } = checkAgentDocument(document, { domain: 'shop.example' });
    expect(valid).toBe(errors.length === 0);
  }));

test.each([
  manifestWith(
    {
      parameters: { n: { type: 'integer', default: 2 } },
      price: { amount: 1, currency: 'USDC', model: 'per_unit', unit_param: 'n', network: ['base'] },
      x402: { direct_price: 1, network_pricing: [{ network: 'base', direct_price: 2 }] },
    },
    { payments: { x402: { networks: [{ network: 'base', asset: 'USDC' }] } } },
  ),
  {
    name: 'Shop',
    intents: [{ name: 'buy', description: '', endpoint: 'https://shop.example/', parameters: { n: { default: 1 } } }],
    pricing: { model: 'per_unit', amount: 1, currency: 'USD', unit: 'n' },
    payment: { methods: ['x402'] },
    identity: { did: 'did:web:shop.example', publicKey: agent.hex },
  },
])('manifests are refused, or can be put to a preflight (%#)', (original) => {
  const chain = chainOf({ spendLimit: undefined });
  return fuzz(original, (document) => {
    const { manifest, errors } = checkAgentJson(document);
    if (manifest) expect(commercePreflightFromManifest(manifest, 'buy', chain).price?.amount ?? '0').toMatch(/^\d+$/);
    else expect(errors).not.toHaveLength(0);
  });
});

test('a chain passes only with the bytes that were signed', () => {
  const chain = chainOf({ currency: 'USD', approvedMerchants: ['shop.example'] }, { humanApprovalThreshold: 5 });
  const signedText = (links) => links.map(signedBytes).join();
  return fuzz(chain, (altered) => {
    if (verifyDelegationChain(altered, { trustedRoots: 'any' }).valid)
      expect(signedText(altered)).toBe(signedText(chain));
  });
});

test('whatever a principal signs gets a decision', () => {
  const [link] = chainOf({ currency: 'USD', approvedMerchants: ['shop.example'], humanApprovalThreshold: 5 });
  return fuzz(link, (body) => {
    const { decision } = commercePreflightFromManifest(
      manifestWith(),
      'buy',
      signAps(isObject(body) ? body : {}, principal),
    );
    expect(['permit', 'deny', 'needs_approval']).toContain(decision);
  });
});

test('a receipt passes only with the bytes that were signed', () => {
  const receipt = generateCommerceReceiptFromIntent(manifestWith(), 'buy', chainOf({}), agent);
  return fuzz(receipt, (altered) => {
    if (verifyCommerceReceipt(altered).valid) expect(signedBytes(altered)).toEqual(signedBytes(receipt));
  });
});
