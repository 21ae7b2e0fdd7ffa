import { z } from 'zod';
import { printable } from './json.ts';

export const findingSchema = z
  .object({
    check: z.string(),
    result: z.enum(['pass', 'fail', 'warn']),
    reason: z.string().optional(),
    layer: z.enum(['structural', 'trust']),
    engine: z.string().optional(),
  })
  .meta({ id: 'Finding' });

/** The one form in which every check reports. */
export type Finding = z.infer<typeof findingSchema>;

const ENGINE = 'tributary';

/** A result that any engine must reproduce from the same input. */
export function structural(check: string, result: Finding['result'], reason?: string): Finding {
  return { check, result, ...(reason !== undefined && { reason: printable(reason) }), layer: 'structural' };
}

/** A result that depends on whom this engine trusts, or on its judgement. */
export function trust(check: string, result: Finding['result'], reason?: string): Finding {
  return { ...structural(check, result, reason), layer: 'trust', engine: ENGINE };
}
