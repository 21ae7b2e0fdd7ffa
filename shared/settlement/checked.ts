import type { z } from 'zod';
import { TributaryError } from '../errors.ts';

export const mismatch = (cause: string) => new TributaryError('verification_failed', cause);

/**
 * The value itself once it fits the schema, or an error that names the first field that does not. Never zod's copy,
 * which drops keys such as `__proto__` and so could verify where the original does not.
 */
export function checked<Value>(schema: z.ZodType<Value>, value: unknown, name: string): Value {
  const issue = schema.safeParse(value).error?.issues[0];
  if (issue) throw mismatch(`${[name, ...issue.path].join('.')}: ${issue.message}`);
  return value as Value;
}
