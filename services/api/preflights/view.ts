import { z } from 'zod';
import { outcomeSchema, shownChain, type StoredPreflight } from '../../../infra/preflights/stored.ts';
import { chainLinkSchema } from '../../../shared/sale.ts';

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

type View = z.infer<typeof preflightSchema>;

export function stateOf({ outcome: { decision }, receipt_id, expired }: StoredPreflight): View['state'] {
  if (decision === 'deny') return 'denied';
  if (receipt_id !== null) return 'confirmed';
  if (expired) return 'expired';
  return decision === 'permit' ? 'reserved' : 'waiting';
}

export const viewOf = (preflight: StoredPreflight): View => ({
  id: preflight.id,
  state: stateOf(preflight),
  ...preflight.outcome,
  principal: preflight.links[0]?.signer ?? null,
  chain: shownChain(preflight.links),
  receipt_id: preflight.receipt_id,
  created_at: preflight.created_at.toISOString(),
  expires_at: preflight.expires_at?.toISOString() ?? null,
});
