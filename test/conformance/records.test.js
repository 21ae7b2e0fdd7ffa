import { signerFromSeed, verifySignature } from '../../shared/ed25519.ts';
import { hashRefBytes } from '../../shared/hash.ts';
import { parseJson } from '../../shared/json.ts';
import {
  prepareRecord,
  recordHash,
  revocationsOf,
  signRecord,
  verificationState,
  verifyRecord,
} from '../../shared/records/index.ts';
import { describeVectors, readVector, readVectors } from '../support/vectors.js';

/** What a log does with a submission: undefined if it takes the record, else why not. */
function refusal(body, now = Date.UTC(2026, 0, 1)) {
  try {
    const { signature, signedBytes, publicKey } = prepareRecord(typeof body === 'string' ? parseJson(body) : body, now);
    return verifySignature(signature, signedBytes, publicKey) ? undefined : 'bad signature';
  } catch (error) {
    expect(error.code).toMatch(/^invalid_(record|json)$/);
    return error.message;
  }
}

describeVectors('atrib 1.2.6: provenance token', () => {
  const cases = readVectors('atrib/1.2.6/cases');

  test.each(cases.filter(([, { input }]) => input.record))('%s', (_name, { input, expected }) => {
    const { record } = input;
    expect(signRecord(record, signerFromSeed(Buffer.from(input.signer_seed_hex, 'hex')))).toEqual(record);
    expect(refusal(record) === undefined).toBe(expected.validator_should_accept);
    expect(verifyRecord(record)).toMatchObject({
      valid: expected.validator_should_accept,
      signature_ok: true,
      record_hash: `sha256:${expected.record_hash_hex}`,
    });
    if (expected.canonical_signing_input_utf8) {
      expect(prepareRecord(record, record.timestamp).signedBytes.toString()).toBe(
        expected.canonical_signing_input_utf8,
      );
    }
  });

  test('upstream-derivation', () => {
    const { upstream_record, downstream_record } = readVector('atrib/1.2.6/cases/upstream-derivation.json').input;
    const token = hashRefBytes(recordHash(upstream_record)).toString('base64url', 0, 16);
    expect(downstream_record.provenance_token).toBe(token);
    expect(refusal(downstream_record)).toBeUndefined();
  });
});

describeVectors('atrib 1.7.6: cross-attestation', () => {
  test.each(readVectors('atrib/1.7.6/cases'))('%s', (_name, { input, expected }) => {
    const verdict = verifyRecord(input.record, { trusted_keys: input.trusted_creator_keys });
    expect(verdict.cross_attestation).toStrictEqual(expected.cross_attestation);
    expect(verdict.record_hash).toBe(`sha256:${expected.record_hash_hex}`);
    expect(verdict.signature_ok).toBe(expected.verifier_signature_ok ?? true);
    expect(verdict.valid).toBe(expected.validator_should_accept);
    expect(refusal(input.record) === undefined).toBe(expected.validator_should_accept);
  });
});

describeVectors('atrib 1.9: revocation', () => {
  test.each(readVectors('atrib/1.9/cases'))('%s', (_name, { input, expected }) => {
    const entries = input.log_entries.map((entry) => ({ ...entry, hash: recordHash(entry.record) }));
    const revocations = revocationsOf(entries);
    const byIndex = (valueOf) => Object.fromEntries(entries.map((entry) => [entry.log_index, valueOf(entry)]));
    expect(entries.map(({ record }) => refusal(record))).toEqual(entries.map(() => undefined));
    expect(byIndex(({ hash }) => hash)).toMatchObject(expected.record_hashes);
    expect(byIndex((entry) => verificationState(entry, revocations))).toMatchObject(expected.verification_states);
  });
});

describeVectors('atrib 2.6.1: what a log admits', () => {
  const now = readVector('atrib/2.6.1/manifest.json').reference_time_ms;

  test.each(readVectors('atrib/2.6.1/cases'))('%s', (_name, { request, expected }) => {
    const refused = expect.stringContaining(expected.error_contains ?? '');
    expect(refusal(request.body, now)).toEqual(expected.status === 200 ? undefined : refused);
  });
});
