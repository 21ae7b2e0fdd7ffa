import { z } from 'zod';
import type { Policy } from '../policy/policy.ts';

export const DOCUMENT_KINDS = ['agent', 'agent_json', 'did', 'policy'] as const;
export type DocumentKind = (typeof DOCUMENT_KINDS)[number];

const OUTCOMES = ['pending', 'found', 'absent', 'invalid', 'refused', 'unreachable'] as const;
export type DiscoveryOutcome = (typeof OUTCOMES)[number];

const documentSchema = z.object({
  outcome: z.enum(OUTCOMES),
  reason: z.string().nullable(),
  checked_at: z.iso.datetime().nullable(),
});

export const discoverySchema = z
  .object({
    documents: z.partialRecord(z.enum(DOCUMENT_KINDS), documentSchema),
    org: z.string().nullable(),
    accountable: z.object({ name: z.string(), email: z.string() }).nullable(),
    claimed_keys: z
      .array(z.object({ key: z.string(), source: z.enum(DOCUMENT_KINDS) }))
      .meta({ description: 'Keys that the domain says are its own. That makes none trusted or registered.' }),
    policy: z
      .custom<Policy>()
      .meta({ type: 'object' })
      .nullable()
      .meta({ description: 'The published policy, or the last one read while the host is unreachable.' }),
  })
  .meta({ id: 'Discovery' });

export type Discovery = z.infer<typeof discoverySchema>;
