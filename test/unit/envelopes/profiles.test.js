import {
  detectionEnvelope,
  detectionProfile,
  settlementEnvelope,
  settlementProfile,
  verifyEnvelope,
  verifyRecordWithEvidence,
} from '../../../shared/envelopes/index.ts';
import { START_MS, testContext, testSigner, transaction } from '../../support/records.js';
import { settledSale } from '../../support/settlement.js';

const now = START_MS + 3_600_000;
const completion = detectionEnvelope({ response: { status: 'completed', order: { id: 'order-1' } } });
const withFacts = ({ envelope, material }, facts) => ({
  envelope: { ...envelope, facts: { ...envelope.facts, ...facts } },
  material,
});

async function outcome(evidence, profile, record) {
  const { tier, errors } = await verifyEnvelope(evidence, { profiles: [profile], now, record });
  return [tier, ...errors];
}

describe('payments-detection', () => {
  test('a producer declares, and a verifier issues an envelope of its own', async () => {
    const report = await verifyEnvelope(completion, { profiles: [detectionProfile], now });
    expect(report.received).toMatchObject({
      tier: 'declared',
      facts: { protocol: 'ACP', hook: 'completion_response' },
    });
    expect(report.received.verifier).toBeUndefined();
    expect(report.issued).toMatchObject({ tier: 'verified', verifier: { name: 'tributary', checked_at_ms: now } });
    expect(detectionEnvelope({ tool_name: 'search', response: {} })).toBeUndefined();
  });

  test('header material holds the payment header and no other', async () => {
    const evidence = detectionEnvelope({ headers: { Authorization: 'Bearer secret', 'PAYMENT-RESPONSE': 'e30=' } });
    expect(evidence.material).toBe('PAYMENT-RESPONSE: e30=\r\n');
    expect(await outcome(evidence, detectionProfile)).toEqual(['verified']);
    expect(await outcome({ ...evidence, material: Buffer.from(evidence.material) }, detectionProfile)).toEqual([
      'verified',
    ]);
  });

  test.each([
    [['shape'], { envelope: completion.envelope }],
    [['declared', 'facts_malformed'], withFacts(completion, { protocol: 'cash' })],
    [['shape', 'hook_mismatch'], withFacts(completion, { protocol: 'UCP' })],
    [['shape', 'hook_mismatch'], withFacts(completion, { hook: 'order_webhook' })],
    [['shape', 'receipt_identity_mismatch'], withFacts(completion, { receipt_identity_source: 'payment_receipt' })],
    [['shape', 'payload_hash_mismatch'], { ...completion, material: { text: '\ud800' } }],
  ])('earns %j', async (expected, evidence) => expect(await outcome(evidence, detectionProfile)).toEqual(expected));

  test("the heuristic is checked against the record's tool name", async () => {
    const evidence = detectionEnvelope({ tool_name: 'place_order', response: {} });
    const on = (tool_name) => outcome(evidence, detectionProfile, transaction('shop', { tool_name }));
    expect(await on('place_order')).toEqual(['verified']);
    expect(await on('search')).toEqual(['shape', 'hook_mismatch']);
    expect(await on(undefined)).toEqual(['shape']);
  });
});

describe('payments-settlement', () => {
  const sale = settledSale();
  const evidence = { envelope: settlementEnvelope(sale.recommendation), material: sale.recommendation };
  const publicKey = testSigner('shop').publicKey;

  test.each([
    [['declared'], { envelope: evidence.envelope }, { ...sale, publicKey }],
    [['shape'], evidence, {}],
    [['attested'], evidence, { publicKey }],
    [['verified'], evidence, { ...sale, publicKey }],
    [['declared', 'facts_mismatch'], withFacts(evidence, { graph_tree_size: 1 }), { ...sale, publicKey }],
    [['declared', 'recommendation_malformed'], { envelope: settlementEnvelope({}), material: {} }, {}],
    [['shape', 'signature_invalid'], evidence, { ...sale, publicKey: testSigner('other').publicKey }],
    [['attested', 'calculation_mismatch'], evidence, { ...sale, publicKey, gap_nodes: [] }],
  ])('earns %j', async (expected, block, inputs) => {
    expect(await outcome(block, settlementProfile(inputs))).toEqual(expected);
  });

  test("another session's recommendation is no evidence for a record", async () => {
    const record = transaction('shop', { context_id: testContext('other') });
    expect(await outcome(evidence, settlementProfile(), record)).toEqual(['shape', 'context_mismatch']);
  });
});

describe('precedence', () => {
  const claimed = { ...completion.envelope, tier: 'verified' };

  test('no evidence lowers a verdict, and every block is reported', async () => {
    const foreign = { ...claimed, profile: claimed.profile.replace('atrib.dev', 'other.example') };
    const failing = { uri: 'https://broken.example/profile', check: () => Promise.reject(new Error('no luck')) };
    const blocks = [null, foreign, claimed, { ...claimed, profile: failing.uri }].map((envelope) => ({ envelope }));
    const options = { profiles: [detectionProfile, failing], now };
    expect(
      await verifyRecordWithEvidence(transaction('shop', { cosigners: ['agent'] }), blocks, options),
    ).toMatchObject({
      valid: true,
      cross_attestation: { missing: false },
      evidence: [
        { well_formed: false, errors: ['envelope'] },
        { received: foreign, profile_unrecognized: true, tier: 'declared' },
        { tier: 'shape', claimed_not_reproducible: true },
        { tier: 'declared', errors: ['profile_check_failed: no luck'] },
      ],
    });
  });

  test('no evidence raises a verdict', async () => {
    const forged = { ...transaction('shop'), timestamp: 1 };
    expect(await verifyRecordWithEvidence(forged, [completion], { profiles: [detectionProfile], now })).toMatchObject({
      valid: false,
      cross_attestation: { missing: true },
      evidence: [{ tier: 'verified' }],
    });
  });

  test('inline material is checked, and not passed on', async () => {
    const payload = { ...claimed.payload, ref: { kind: 'inline' }, inline: completion.material };
    const { issued } = await verifyEnvelope(
      { envelope: { ...claimed, payload } },
      { profiles: [detectionProfile], now },
    );
    expect(issued.tier).toBe('verified');
    expect(issued.payload).toEqual(claimed.payload);
  });
});
