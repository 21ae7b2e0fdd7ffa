import { z } from 'zod';
import { sha256Hex } from '../hash.ts';
import { text } from '../schemas.ts';
import { CONTEXT_ID } from './record.ts';

export const gapNodeSchema = z
  .object({
    type: z.literal('gap_node'),
    tool_url: text(2048),
    tool_name: text(512),
    context_id: z.string().regex(CONTEXT_ID, 'must be 32 lowercase hex digits'),
    timestamp: z.int().nonnegative(),
    signed: z.literal(false),
  })
  .meta({ id: 'GapNode' });

/** A tool call that returned no signed record (core §1.6). */
export type GapNode = z.infer<typeof gapNodeSchema>;

/** Leaves out the time, so repeated calls to one tool share an id (core §3.2.5). */
export const gapNodeId = (gap: Pick<GapNode, 'tool_url' | 'tool_name' | 'context_id'>): string =>
  `gap:${sha256Hex(`${gap.tool_url}:${gap.tool_name}:${gap.context_id}`)}`;
