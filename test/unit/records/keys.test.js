import {
  addSigner,
  countersign,
  crossAttestation,
  EVENT_TYPES,
  recordHash,
  revocationsOf,
  transactionId,
  verificationState,
  verifiedSigners,
} from '../../../shared/records/index.ts';
import { logged, revocation, testSigner, toolCall, transaction } from '../../support/records.js';

const key = (name) => testSigner(name).publicKey;
const respelled = (text) => text.slice(0, -1) + String.fromCharCode(text.charCodeAt(42) + 1);

describe('cross-attestation', () => {
  const sale = transaction('agent');
  const byShop = countersign(sale, testSigner('shop'));

  test('versions differ in hash, share an id and pool their signers', () => {
    const versions = ['shop', 'bank'].map((name) => transaction('agent', { cosigners: [name] }));
    expect(new Set([sale, ...versions].map(recordHash)).size).toBe(3);
    expect(versions.map(transactionId)).toEqual([transactionId(sale), transactionId(sale)]);
    expect(verifiedSigners(versions)).toEqual(['agent', 'shop', 'bank'].map(key));
  });

  test('a signer of another transaction is not counted', () => {
    expect(verifiedSigners([sale, transaction('shop')])).toEqual([key('agent')]);
  });

  test('another spelling of a key is not another signer', () => {
    const [own] = sale.signers;
    const copies = [respelled(own.creator_key), `${own.creator_key}=`].map((creator_key) => ({ ...own, creator_key }));
    expect(verifiedSigners([{ ...sale, signers: [own, ...copies] }])).toEqual([key('agent')]);
    expect(addSigner(sale, copies[0])).toBe(sale);
  });

  test('a forged entry does not keep the real signer out', () => {
    const forged = { ...sale, signers: [...sale.signers, { ...sale.signers[0], creator_key: key('shop') }] };
    expect(verifiedSigners([addSigner(forged, byShop)])).toEqual([key('agent'), key('shop')]);
  });

  test.each([
    ['invalid_signature', sale, { ...byShop, creator_key: key('bank') }],
    ['not_countersignable', toolCall('shop', { event_type: EVENT_TYPES.transaction }), byShop],
    ['too_many_signers', { ...sale, signers: Array(16).fill(sale.signers[0]) }, byShop],
  ])('addSigner refuses with %s', (code, record, entry) => {
    expect(() => addSigner(record, entry)).toThrow(expect.objectContaining({ code }));
  });

  test('keys that the deployment holds are one party', () => {
    const held = ['shop', 'other shop'].map(key);
    expect(crossAttestation(held, { count: 2, held })).toMatchObject({ signers_valid: 1, missing: true });
    expect(crossAttestation([...held, key('agent')], { count: 3, held, trusted: held })).toEqual({
      signers_count: 3,
      signers_valid: 2,
      missing: false,
      trust_evaluated: true,
      signers_trusted: 1,
      sybil_suspected: true,
    });
  });
});

describe('revocation', () => {
  test("a key's first revocation cuts off its later entries, by log order", () => {
    const backdated = toolCall('search', { timestamp: 1 });
    const first = revocation('search', { revoked_key: respelled(key('search')) });
    const entries = logged([toolCall('search'), first, backdated, revocation('search'), toolCall('reviews')]);
    const revocations = revocationsOf(entries.toReversed());
    expect([...revocations]).toEqual([[key('search'), 1]]);
    expect(entries.map((entry) => verificationState(entry, revocations, 'log_committed'))).toEqual([
      'log_committed',
      'log_committed',
      'revoked_after_revocation',
      'revoked_after_revocation',
      'log_committed',
    ]);
  });

  test.each([
    ['by another key', revocation('rival', { revoked_key: key('search'), revocation_reason: 'compromise' })],
    ['for an unknown reason', revocation('search', { revocation_reason: 'whim' })],
    ['of the wrong event type', revocation('search', { event_type: EVENT_TYPES.observation })],
  ])('a revocation %s is not honoured', (_name, record) => expect(revocationsOf(logged([record])).size).toBe(0));
});
