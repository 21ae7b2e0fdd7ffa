import { createDid, resolveDid, resolveKey, senderId } from '../../shared/identity/did.ts';
import { describeVectors, readVector } from '../support/vectors.js';

describeVectors('DID Resolution v1.0', () => {
  test.each(readVector('did/cases.json'))('vector $vector', async ({ did, document, public_key_hex, expected }) => {
    if (!did) return expect(senderId(public_key_hex)).toBe(expected.sender_id);
    const resolving = resolveDid(did, { fetch: async () => Response.json(document) });
    if (expected.error) return expect(resolving).rejects.toMatchObject({ code: expected.error });
    const { public_key, method, metadata } = await resolving;
    expect({ method, public_key_hex: public_key.toString('hex'), sender_id: metadata.sender_id }).toEqual(expected);
  });

  test.each(Object.entries(readVector('aps/keys.json')))('every form of the %s key', async (_name, key) => {
    expect(createDid(key.publicKeyHex, 'aps')).toBe(key.didAps);
    expect(createDid(key.publicKeyHex, 'key')).toBe(key.didKey);
    expect(senderId(key.publicKeyHex)).toBe(key.senderId);
    const canonical = Buffer.from(key.publicKeyHex, 'hex').toString('base64url');
    for (const form of [key.didAps, key.didApsLegacyHex, key.didKey, key.publicKeyHex, canonical]) {
      expect(await resolveKey(form)).toBe(canonical);
    }
  });
});
