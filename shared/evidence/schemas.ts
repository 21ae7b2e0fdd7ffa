import { z } from 'zod';
import { importRootKey, isEs256Jwk, readKeySet } from './keys.ts';
import { LIMITS } from './limits.ts';

const publicKeySchema = z
  .looseObject({
    kty: z.literal('EC'),
    crv: z.literal('P-256'),
    x: z.string(),
    y: z.string(),
    kid: z.string().optional(),
  })
  .refine((jwk) => jwk.d === undefined, {
    message: 'This is a private key. Remove "d" and send only the public key.',
    abort: true,
  })
  .refine((jwk) => isEs256Jwk(jwk) && importRootKey(jwk) !== undefined, {
    message: 'Give a point on P-256 whose "alg", "use" and "key_ops", if present, allow verifying ES256.',
  });

export const trustedIssuerKeysSchema = z.array(publicKeySchema).max(LIMITS.keys);

const receiptKeysSchema = z
  .array(publicKeySchema.refine((jwk) => Boolean(jwk.kid), 'A receipt names its key, so the key needs a "kid".'))
  .min(1)
  .max(LIMITS.keys)
  .refine((keys) => !keys.every(isEs256Jwk) || 'keys' in readKeySet(keys), 'Give each key its own "kid".');

const urlSchema = z.url({ protocol: /^https?$/ });

const receiptJwtIssuerSchema = z
  .strictObject({
    issuer: z.string().optional(),
    audience: z.union([z.string(), z.array(z.string()).min(1)]).optional(),
    jwks: z.union([receiptKeysSchema, z.looseObject({ keys: receiptKeysSchema })]).optional(),
    jwksUrl: urlSchema.optional(),
    metadataUrl: urlSchema.optional(),
  })
  .refine((entry) => entry.jwks ?? entry.jwksUrl ?? entry.metadataUrl, 'Give "jwks", "jwksUrl" or "metadataUrl".');

export const receiptJwtIssuersSchema = z.array(receiptJwtIssuerSchema).max(LIMITS.receipt_issuers);

const policySchema = z.enum(['require', 'best-effort']);
const optionalPolicySchema = z.enum(['require', 'best-effort', 'off']);

/** The options of §11 that a merchant may set. */
export const evidencePolicySchema = z.strictObject({
  clockSkewSeconds: z.int().min(0).max(86_400).optional(),
  signaturePolicy: policySchema.optional(),
  receiptJwtPolicy: policySchema.optional(),
  constraintPolicy: optionalPolicySchema.optional(),
  sdJwtConformancePolicy: optionalPolicySchema.optional(),
  sdJwtConformanceProfile: z.enum(['sd-jwt-vc', 'sd-jwt']).optional(),
});

/** Loose on purpose: a faulty bundle becomes a finding, and must not get the receipt that carries it refused. */
export const evidenceBundleSchema = z
  .looseObject({ ap2: z.unknown().optional(), vi: z.unknown().optional() })
  .meta({ id: 'EvidenceBundle', description: 'AP2 receipts and mandates, and Verifiable Intent credentials (§11).' });

export type EvidencePolicy = z.infer<typeof evidencePolicySchema>;

/** Wider than the schemas' output, so that a JWK from jose or node:crypto fits as it is. */
export type TrustedKey = object;

export interface ReceiptJwtIssuer {
  readonly issuer?: string;
  readonly audience?: string | readonly string[];
  readonly jwks?: readonly TrustedKey[] | { readonly keys: readonly TrustedKey[] };
  readonly jwksUrl?: string;
  readonly metadataUrl?: string;
}
