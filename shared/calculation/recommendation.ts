import { z } from 'zod';
import { PUBLIC_KEY, verifySignature, type Signer } from '../ed25519.ts';
import { HASH_REF } from '../hash.ts';
import { jcs } from '../json.ts';
import { CONTEXT_ID, SIGNATURE } from '../records/index.ts';
import { SHARE_TOLERANCE } from './distribution.ts';

/** §9.1. Unknown fields are kept, because the signature covers them. */
export const recommendationSchema = z
  .looseObject({
    spec_version: z.literal('atrib/1.0'),
    document_type: z.literal('settlement_recommendation'),
    context_id: z.string().regex(CONTEXT_ID),
    transaction_id: z.string().regex(HASH_REF),
    policy_record_id: z.union([z.literal('default'), z.string().regex(HASH_REF)]),
    graph_checkpoint: z.string(),
    graph_tree_size: z.int().nonnegative(),
    calculated_at: z.int().nonnegative(),
    calculated_by: z.string(),
    distribution: z.record(
      z.string(),
      z
        .number()
        .min(0)
        .max(1 + SHARE_TOLERANCE),
    ),
    maximum_total_share: z.number().min(0).max(1).nullable(),
    warnings: z.array(z.string()),
    signature: z.string().regex(SIGNATURE),
  })
  .meta({ id: 'Recommendation' });

export type Recommendation = z.infer<z.ZodObject<typeof recommendationSchema.shape>>;

type RecommendationFields = Omit<Recommendation, 'spec_version' | 'document_type' | 'calculated_by' | 'signature'> & {
  calculated_by?: string;
};

/** §9.2. `calculated_by` is `local` unless given. */
export function signRecommendation(fields: RecommendationFields, signer: Signer): Recommendation {
  const unsigned = {
    spec_version: 'atrib/1.0',
    document_type: 'settlement_recommendation',
    ...fields,
    calculated_by: fields.calculated_by ?? 'local',
  } as const;
  return { ...unsigned, signature: signer.sign(signedText(unsigned)).toString('base64url') };
}

// JCS leaves out a member whose value is undefined.
const signedText = (document: object): string => jcs({ ...document, signature: undefined });

/** `publicKey` is base64url, as atrib writes keys. */
export function verifyRecommendationSignature(document: Recommendation, publicKey: string): boolean {
  if (!SIGNATURE.test(document.signature) || !PUBLIC_KEY.test(publicKey)) return false;
  let text: string;
  try {
    text = signedText(document);
  } catch {
    // A document with no canonical form cannot have been signed.
    return false;
  }
  return verifySignature(Buffer.from(document.signature, 'base64url'), text, Buffer.from(publicKey, 'base64url'));
}
