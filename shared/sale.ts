// A sale as the API and the events show it.
import { z } from 'zod';
import { recommendationSchema } from './calculation/recommendation.ts';
import { findingSchema } from './findings.ts';
import { amountText } from './schemas.ts';

export const SALE_STATES = ['waiting', 'recommended', 'settled', 'reversed', 'not_payable'] as const;
export type SaleState = (typeof SALE_STATES)[number];

const waitingFor = z.enum([
  'identity',
  'context',
  'records',
  'payment',
  'amount',
  'currency',
  'total_share',
  'cross_attestation',
  'evidence',
]);
export type WaitingFor = z.infer<typeof waitingFor>;

const payoutSchema = z.object({ creator_key: z.string(), amount: amountText });
export type Payout = z.infer<typeof payoutSchema>;

export const settlementSchema = z
  .object({
    id: z.string(),
    revision: z.int().meta({ description: 'Starts at 1, and rises whenever the shares or the money change.' }),
    recommendation: recommendationSchema,
    payouts: z.array(payoutSchema).meta({ description: 'What each creator has earned from the sale in all.' }),
  })
  .meta({ id: 'Settlement' });
export type Settlement = z.infer<typeof settlementSchema>;

export const crossAttestationSchema = z.object({
  signers_count: z.int(),
  signers_valid: z.int(),
  missing: z.boolean(),
  trust_evaluated: z.boolean(),
  signers_trusted: z.int().optional(),
  sybil_suspected: z.boolean().optional(),
  signers: z.array(z.string()),
});

export const saleSchema = z
  .object({
    order_key: z.string(),
    version: z.int().meta({ description: 'Rises with every change, so the higher of two is the newer.' }),
    protocol: z.string().nullable(),
    detected: z.boolean().meta({ description: "The Payments Profile's answer, which is not whether it is payable." }),
    state: z.enum(SALE_STATES),
    waiting_for: z.array(waitingFor),
    reason: z.string().nullable(),
    context_id: z.string().nullable(),
    amount: amountText.nullable(),
    refunded: amountText.nullable(),
    currency: z.string().nullable(),
    cross_attestation: crossAttestationSchema.nullable(),
    evidence: z.null(),
    findings: z.array(findingSchema),
    created_at: z.iso.datetime(),
    updated_at: z.iso.datetime(),
    settlement: settlementSchema.nullable(),
  })
  .meta({ id: 'Sale' });
export type Sale = z.infer<typeof saleSchema>;

/** Joins the two halves in which a sale is stored, without parsing either. */
export const saleJson = (view: string, settlement: string | null): string =>
  `${view.slice(0, -1)},"settlement":${settlement}}`;
