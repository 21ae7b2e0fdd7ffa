import { z } from 'zod';
import { HEX_KEY } from '../identity/key-encoding.ts';
import { isStorable } from '../json.ts';
import { commerceCurrency } from './price.ts';

export const MAX_SIGNED_BYTES = 65_536;

export const identifier = z.string().min(1).max(256).refine(isStorable, 'Must not hold a NUL or a lone surrogate.');

export const hexKey = z.string().regex(HEX_KEY, 'Must be an Ed25519 key as 64 hex digits.');

export const hexSignature = z.string().regex(/^[0-9a-f]{128}$/i, 'Must be an Ed25519 signature as 128 hex digits.');

export const minorUnits = z.int('Must be a whole number of minor units, such as 1999 for 19.99 USD.').min(0);

export const instant = z.iso.datetime({ offset: true, error: 'Must be an RFC 3339 time with a zone.' });

export const currencyCode = z
  .string()
  .refine((text) => commerceCurrency(text) !== undefined, 'Must be an ISO 4217 code or USDC.');
