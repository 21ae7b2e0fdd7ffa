import { createPublicKey, verify } from 'node:crypto';
import { sha256 } from '../../../shared/hash.ts';
import { encodeEntry, formatLogPublicKey, openCheckpoint, signCheckpoint } from '../../../shared/log/index.ts';
import { recordHash } from '../../../shared/records/index.ts';
import { revocation, testSigner, toolCall, transaction } from '../../support/records.js';

const signer = testSigner('log');
const checkpoint = { origin: 'log.example/v1', size: 2 ** 40, root: sha256('root') };
const note = signCheckpoint(checkpoint, signer);

test('the note and the key text have the C2SP form', () => {
  const typedKey = Buffer.concat([Buffer.of(1), Buffer.from(signer.publicKey, 'base64url')]);
  const keyId = sha256(Buffer.concat([Buffer.from('log.example/v1\n'), typedKey])).toString('hex', 0, 4);
  const body = `log.example/v1\n1099511627776\n${checkpoint.root.toString('base64')}\n`;
  const signature = Buffer.from(note.split(' ').at(-1), 'base64');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: signer.publicKey } });

  expect(note).toBe(`${body}\n— log.example/v1 ${signature.toString('base64')}\n`);
  expect(signature.toString('hex', 0, 4)).toBe(keyId);
  expect(verify(null, Buffer.from(body), key, signature.subarray(4))).toBe(true);
  expect(formatLogPublicKey('log.example/v1', signer.publicKey)).toBe(
    `log.example/v1+${keyId}+${typedKey.toString('base64')}`,
  );
});

test("opens a note, passing over other keys' signatures", () => {
  const cosigned = signCheckpoint(checkpoint, testSigner('witness')) + note.split('\n\n')[1];
  expect(openCheckpoint(note, signer.publicKey)).toEqual(checkpoint);
  expect(openCheckpoint(cosigned, signer.publicKey)).toEqual(checkpoint);
});

test.each([
  ['a changed size', note.replace('776', '777'), /does not verify/],
  ['a padded size', note.replace('\n1', '\n01'), /must start with/],
  ['another key', signCheckpoint(checkpoint, testSigner('other')), /no signature by this log key/],
  ['a body alone', note.split('\n\n')[0], /not a signed note/],
])('refuses %s', (_name, text, message) => expect(() => openCheckpoint(text, signer.publicKey)).toThrow(message));

test('refuses to sign for an origin that no verifier could read back', () => {
  expect(() => signCheckpoint({ ...checkpoint, origin: 'my log' }, signer)).toThrow(/without spaces/);
});

test('an entry is 90 bytes and ends in its type', () => {
  const entries = [toolCall('a'), transaction('a'), revocation('a')].map((one) => encodeEntry(one, recordHash(one)));
  expect(entries.map((entry) => [entry.length, entry.at(-1)])).toEqual([
    [90, 1],
    [90, 2],
    [90, 0xff],
  ]);
});
