import { z } from 'zod';
import { amountText } from '../schemas.ts';

export const HOLD_LIMITS = {
  /** Unregistered keys, or creators with outlying calls, may take up to this part of what a sale pays. */
  share: 0.5,
  /** This many calls by one creator are ordinary in any session. */
  ordinaryCalls: 25,
  /** More are outlying once they are also over this many times the calls of the ordinary creators together. */
  callsRatio: 5,
} as const;

const holdReason = z.enum(['unregistered_keys', 'outlying_calls', 'evidence_failed', 'evidence_pending']);
export type HoldReason = z.infer<typeof holdReason>;

export const holdReasonSchema = z.object({ code: holdReason, detail: z.string() }).meta({ id: 'HoldReason' });

export const holdSchema = z
  .object({
    order_key: z.string(),
    currency: z.string(),
    amount: amountText.meta({ description: 'What the sale has booked and no run has paid.' }),
    reasons: z.array(holdReasonSchema),
  })
  .meta({ id: 'Hold' });
export type Hold = z.infer<typeof holdSchema>;

/** A reason as the database finds it. `share` is the part of the sale's payouts that it concerns. */
export interface FoundReason {
  readonly code: HoldReason;
  readonly share: number | null;
  readonly calls: number | null;
}

export function explainHold({ code, share, calls }: FoundReason): Hold['reasons'][number] {
  const part = `${Number(((share ?? 0) * 100).toFixed(1))}% of what the sale pays`;
  const details: Record<HoldReason, string> = {
    unregistered_keys: `Keys of no registered creator take ${part}.`,
    outlying_calls: `${calls} calls by creators who made far more than the others take ${part}.`,
    evidence_failed: "The sale's evidence failed its checks.",
    evidence_pending: "The sale's evidence has not been checked yet.",
  };
  return { code, detail: details[code] };
}
