import { z } from 'zod';
import { findingSchema } from '../findings.ts';
import { chainLinkSchema } from '../sale.ts';
import { amountText } from '../schemas.ts';

export const DECISIONS = ['permit', 'deny', 'needs_approval'] as const;

const outcomeSchema = z.object({
  decision: z.enum(DECISIONS),
  reason: z.string().nullable().meta({ description: 'Why it is not permitted.' }),
  domain: z.string(),
  name: z.string().meta({ description: "The intent's name or the capability's id." }),
  price: z
    .object({ amount: amountText, currency: z.string(), quantity: z.number(), network: z.string().optional() })
    .nullable(),
  calls: z.int().meta({ description: 'What it takes from a budget that counts invocations.' }),
  findings: z.array(findingSchema),
  warnings: z.array(z.string()),
});
export type PreflightOutcome = z.infer<typeof outcomeSchema>;

export const preflightSchema = z
  .object({
    id: z.string(),
    state: z.enum(['reserved', 'confirmed', 'waiting', 'denied', 'expired']),
    ...outcomeSchema.shape,
    principal: z.string().nullable().meta({ description: 'Null unless the chain is valid.' }),
    chain: z.array(chainLinkSchema).meta({ description: 'Root first. Empty unless the chain is valid.' }),
    receipt_id: z.string().nullable().meta({ description: 'The commerce receipt that confirmed it.' }),
    created_at: z.iso.datetime(),
    expires_at: z.iso.datetime().nullable().meta({ description: 'Of the reservation, or of the wait for approval.' }),
  })
  .meta({ id: 'Preflight' });

export type Preflight = z.infer<typeof preflightSchema>;
