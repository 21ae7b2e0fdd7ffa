import {
  ap2ViEnvelope,
  ap2ViProfile,
  detectionProfile,
  payloadHash,
  settlementProfile,
  verifyEnvelope,
  verifyRecordWithEvidence,
} from '../../shared/envelopes/index.ts';
import { verifyAp2ViEvidence } from '../../shared/evidence/index.ts';
import { verifyRecord } from '../../shared/records/index.ts';
import { describeVectors, readVector, readVectors } from '../support/vectors.js';

const now = Date.UTC(2026, 7, 1);

describeVectors('atrib evidence envelopes', () => {
  const cases = readVectors('atrib/evidence-envelope/cases');
  const materialOf = (input) => input.payload_material ?? input.referenced_record;
  const optionsFor = (input) => ({ now, profiles: input.loaded_profiles ?? [detectionProfile, settlementProfile()] });
  const check = (input) => verifyEnvelope({ envelope: input.envelope, material: materialOf(input) }, optionsFor(input));

  test.each(cases)('%s', async (_name, { family, input, expected }) => {
    const report = await check(input);
    const accepted = family === 'shape' ? report.well_formed : report.issued?.result.valid;
    expect(accepted).toBe(expected.accept);
    expect(report.errors).toEqual(expected.reject_reasons ?? []);
    expect(report.received).toBe(input.envelope);

    const hash = expected.payload_hash ?? expected.record_hash;
    if (hash) expect(payloadHash(materialOf(input), input.envelope.payload.media_type)).toBe(hash);
    if (expected.referenced_record_signature_ok) expect(verifyRecord(input.referenced_record).valid).toBe(true);
    if (expected.public_facts) {
      expect(Object.keys((report.issued ?? report.received).facts).sort()).toEqual(expected.public_facts);
    }
  });

  test.each(cases.filter(([, { input }]) => input.transaction_record))(
    '%s, on its record',
    async (_name, { input, expected }) => {
      const blocks = [{ envelope: input.envelope, material: materialOf(input) }];
      const { evidence, ...verdict } = await verifyRecordWithEvidence(
        input.transaction_record,
        blocks,
        optionsFor(input),
      );
      expect(verdict).toEqual(verifyRecord(input.transaction_record));
      expect(verdict).toMatchObject({
        valid: true,
        cross_attestation: {
          signers_valid: expected.distinct_verified_signers,
          missing: expected.cross_attestation_missing,
        },
      });
      expect(evidence).toMatchObject([
        { profile_unrecognized: expected.profile_unrecognized ?? false, tier: expected.tier_capped ?? 'verified' },
      ]);
    },
  );
});

describeVectors('the ap2-vi envelope profile', () => {
  const { bundle, now_seconds: nowSeconds } = readVector('ap2-vi/vi-autonomous-with-ap2-receipts.json');
  const { trustedIssuerKeys, receiptJwtIssuers } = bundle;
  const envelope = ap2ViEnvelope(bundle, verifyAp2ViEvidence(bundle, { nowSeconds }), { now });
  const check = (options) =>
    verifyEnvelope({ envelope, material: bundle }, { now, profiles: [ap2ViProfile({ nowSeconds, ...options })] });

  test('a verifier with the same trust roots issues the same envelope', async () => {
    expect(envelope).toMatchObject({ tier: 'verified', facts: { delegation_ok: true }, result: { valid: true } });
    expect(envelope.result.constraints).toContainEqual({
      type: expect.stringMatching(/amount_range/),
      status: 'passed',
    });
    expect((await check({ trustedIssuerKeys, receiptJwtIssuers })).issued).toEqual(envelope);
  });

  test("the material's own trust roots do not count", async () => {
    expect((await check({})).issued).toMatchObject({ tier: 'shape', result: { valid: false } });
  });

  test('signatures passed over by a best-effort policy do not earn verified', async () => {
    const lenient = { signaturePolicy: 'best-effort', sdJwtConformancePolicy: 'best-effort', receiptJwtIssuers };
    expect((await check(lenient)).issued).toMatchObject({ tier: 'shape', result: { valid: true } });
  });
});
