import { exponentOf } from '../../shared/money/currencies.ts';
import { toMajorUnits } from '../../shared/money/decimal.ts';

/** An amount in the smallest unit as people write it. Where the decimals are not known, it says so. */
export function money(amount: string | bigint | null, currency: string | null): string {
  if (amount === null) return '';
  const exponent = currency === null ? undefined : exponentOf(currency);
  if (exponent === undefined) return `${amount} smallest units${currency === null ? '' : ` of ${currency}`}`;
  return `${toMajorUnits(BigInt(amount), exponent)} ${currency}`;
}
