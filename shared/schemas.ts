// Fields that several requests and replies share.
import { z } from 'zod';
import { isStorable } from './json.ts';
import { normalizeCurrency } from './money/currencies.ts';
import { CONTEXT_ID } from './records/record.ts';

export const text = (maxLength: number) =>
  z.string().min(1).max(maxLength).refine(isStorable, 'must not hold a NUL or a lone surrogate');

export const name = z.string().trim().pipe(text(200));

export const contextId = z.string().trim().toLowerCase().regex(CONTEXT_ID, 'must be 32 hex digits');

/** Shops that number their orders send the number. */
export const orderKey = z
  .union([z.string(), z.int().transform(String)], 'must be a string')
  .pipe(text(255))
  .meta({ description: "The sale's identity within one merchant, such as ACP's checkout session id." });

export const currency = z
  .string()
  .transform((given, context) => {
    const code = normalizeCurrency(given.trim());
    if (code === undefined) context.addIssue('must be an ISO 4217 code such as USD, or <network>/<asset>');
    return code ?? z.NEVER;
  })
  .meta({ examples: ['USD'] });

const WHOLE_AMOUNT = 'must be a whole number of the smallest unit, such as "1250" for 12.50 USD';

export const amount = z
  .union([z.string().regex(/^\d{1,78}$/, WHOLE_AMOUNT), z.int(WHOLE_AMOUNT).nonnegative(WHOLE_AMOUNT)], WHOLE_AMOUNT)
  .transform((given) => BigInt(given).toString());

/** An amount in a reply. */
export const amountText = z
  .string()
  .regex(/^-?\d+$/)
  .meta({ description: 'An integer in the smallest unit.' });

const FRACTION = 'must be a fraction from 0 to 1, such as 0.1 for 10%';
export const fraction = z.number(FRACTION).min(0, FRACTION).max(1, FRACTION);

/** Resolved to a canonical key when it is saved. */
export const keyOrDid = text(2_000).meta({ description: 'An Ed25519 public key (base64url or hex), or a DID.' });
