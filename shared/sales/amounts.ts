import { exponentOf } from '../money/currencies.ts';
import { toMinorUnits } from '../money/decimal.ts';
import { type StatedAmount, UNREADABLE } from '../rails/values.ts';
import type { Note } from './notes.ts';

/** Collects what is odd about a sale while it is summarized. */
export type Notes = Set<Note>;

/** Null stands for what is not known. */
export interface Money {
  readonly amount: bigint | null;
  readonly currency: string | null;
}

export const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);

export const isKnown = <T>(value: T | null): value is T => value !== null;

/** Null if any of them is. */
export const sum = (amounts: readonly (bigint | null)[]): bigint | null =>
  amounts.every(isKnown) ? amounts.reduce((total, amount) => total + amount, 0n) : null;

/** An amount in the smallest unit, or null while it could mean more than one thing. */
export function resolveAmount(stated: StatedAmount, currency: string | null, notes: Notes): bigint | null {
  const unresolved = (note: Note) => (notes.add(note), null);
  if (stated === UNREADABLE) return unresolved('amount_unreadable');
  const [quoted, point] = [stated.startsWith("'"), stated.indexOf('.')];
  if (!quoted && point < 0) return BigInt(stated);
  if (!/[1-9]/.test(stated)) return 0n;

  const exponent = currency === null ? undefined : exponentOf(currency);
  // "12" is twelve yen either way, but twelve cents or twelve dollars.
  if (quoted && exponent !== 0) return unresolved('amount_ambiguous');
  if (quoted) return (notes.add('amount_in_major_units'), BigInt(stated.slice(1)));
  if (exponent === undefined) return unresolved('amount_in_major_units');
  // In "1.000" the point may mark thousands, unless the currency has that many decimals.
  if (stated.length - point === 4 && exponent < 3) return unresolved('amount_ambiguous');
  const minor = toMinorUnits(stated, exponent);
  if (minor === undefined) return unresolved('amount_unreadable');
  notes.add('amount_in_major_units');
  return minor;
}

/** Of several statements of one amount, the largest that can be read. */
export function largestOf(stated: readonly StatedAmount[], currency: string | null, notes: Notes): bigint | null {
  const amounts = stated.map((amount) => resolveAmount(amount, currency, notes)).filter(isKnown);
  if (amounts.some((amount) => amount !== amounts[0])) notes.add('amount_conflict');
  return amounts.length === 0 ? null : amounts.reduce(larger);
}

/** Of several statements of one currency, given in order of precedence, the first that can be read. */
export function firstCurrency(stated: readonly string[], notes: Notes): string | null {
  const readable = stated.filter((currency) => currency !== UNREADABLE);
  if (readable.length < stated.length) notes.add('currency_unreadable');
  if (readable.some((currency) => currency !== readable[0])) notes.add('currency_conflict');
  return readable[0] ?? null;
}

/** Adds up amounts that are all known and all in one currency. */
export function addUp(parts: readonly Money[], notes: Notes): Money {
  const currencies = new Set(parts.map(({ currency }) => currency));
  const amount = parts.length === 0 ? null : sum(parts.map((part) => part.amount));
  if (currencies.size <= 1) return { amount, currency: parts[0]?.currency ?? null };
  // A part whose currency is still unknown may yet turn out to agree.
  if (currencies.size > 2 || !currencies.has(null)) notes.add('currencies_mixed');
  return { amount: null, currency: null };
}
