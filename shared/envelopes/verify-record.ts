import { type AtribRecord, type RecordVerdict, verifyRecord } from '../records/index.ts';
import { type Evidence, type EvidenceReport, type Profile, verifyEnvelope } from './verify-envelope.ts';

export interface RecordEvidenceOptions {
  readonly profiles: readonly Profile[];
  /** Milliseconds since 1970. */
  readonly now: number;
  readonly trusted_keys?: readonly string[];
}

/** The precedence rule (§12): the record's verdict is reached first, and no evidence can raise or lower it. */
export async function verifyRecordWithEvidence(
  value: unknown,
  evidence: readonly Evidence[],
  { profiles, now, trusted_keys }: RecordEvidenceOptions,
): Promise<RecordVerdict & { evidence: EvidenceReport[] }> {
  const verdict = verifyRecord(value, { now, trusted_keys });
  const record = verdict.valid ? (value as AtribRecord) : undefined;
  const reports = await Promise.all(evidence.map((block) => verifyEnvelope(block, { profiles, now, record })));
  return { ...verdict, evidence: reports };
}
