import { z } from 'zod';
import { EDGE_TYPES } from './edges.ts';

export const VERIFICATION_STATES = [
  'unsigned',
  'signature_valid',
  'log_committed',
  'revoked_after_revocation',
] as const;

const unresolved = {
  reference_status: z.literal('unresolved').optional(),
  reference_hash: z.string().optional(),
  reference_token: z.string().optional(),
};

export const nodeSchema = z.object({
  id: z.string().meta({ description: 'The record hash, or a name that starts with `gap:` or `dangling:`.' }),
  event_type: z.string().meta({ description: 'The short label, such as `tool_call`, `transaction` or `gap_node`.' }),
  event_type_uri: z.string().nullable(),
  content_id: z.string().nullable(),
  creator_key: z.string().nullable(),
  chain_root: z.string().nullable(),
  context_id: z.string(),
  timestamp: z.number(),
  log_index: z.int().nullable(),
  verification_state: z.enum(VERIFICATION_STATES),
  is_genesis: z.boolean(),
  ...unresolved,
});

export const edgeSchema = z
  .object({
    type: z.enum(EDGE_TYPES),
    source: z.string(),
    target: z.string(),
    directed: z.boolean(),
    dangling: z.literal(true).optional(),
    reason: z.string().optional(),
    ...unresolved,
  })
  .meta({ id: 'GraphEdge' });
