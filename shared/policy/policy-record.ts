import { z } from 'zod';
import { HASH_REF, hashRef } from '../hash.ts';
import { isStorable, jcs } from '../json.ts';
import { CONTEXT_ID } from '../records/record.ts';

const text = z.string().refine(isStorable, 'must not hold a NUL or a lone surrogate');

/** §7.3. Unknown fields are kept, because the id covers them. Check the id with `hasValidRecordId`. */
export const policyRecordSchema = z
  .looseObject({
    spec_version: z.literal('atrib/1.0'),
    record_id: z.string().regex(HASH_REF),
    context_id: z.string().regex(CONTEXT_ID),
    created_at: z.int().nonnegative(),
    merchant_policy: text,
    creator_policies: z.array(
      z.looseObject({
        server_url: text,
        policy_url: text,
        status: z.enum(['compatible', 'floor_scaled', 'conflict_defaulted', 'not_found']),
      }),
    ),
    agreed_policy: text,
    applied_constraints: z.looseObject({ minimum_floors: z.record(text, z.number().min(0).max(1)) }),
    warnings: z.array(text),
  })
  .meta({ id: 'SessionPolicyRecord' });

export type PolicyRecord = z.infer<z.ZodObject<typeof policyRecordSchema.shape>>;

/** The hash of everything but `record_id`, which JCS leaves out once it is undefined. */
export const policyRecordId = (
  record: Omit<PolicyRecord, 'record_id' | 'warnings'> & { warnings?: string[] },
): string => hashRef(jcs({ ...record, record_id: undefined }));

/** atrib's agent goes on adding warnings after it has issued the id, so it hashes the record without them. */
export function hasValidRecordId(record: PolicyRecord): boolean {
  try {
    return [record, { ...record, warnings: undefined }].some((form) => policyRecordId(form) === record.record_id);
  } catch {
    // A record with no canonical form has no id.
    return false;
  }
}
