import Big from 'big.js';

// Bounded, so that a short text such as 1e999999999 cannot ask for an enormous number.
const DECIMAL = /^-?\d{1,78}(\.\d{1,78})?([eE][+-]?\d{1,2})?$/;

/**
 * A decimal in major units as an integer in the smallest unit, worked out on its text so that 19.99 is 1999.
 * Undefined when it is no decimal, or is finer than the unit.
 */
export function toMinorUnits(major: string | number, exponent: number): bigint | undefined {
  const text = String(major);
  if (!DECIMAL.test(text)) return undefined;
  const minor = new Big(text).times(new Big(10).pow(exponent));
  return minor.eq(minor.round()) ? BigInt(minor.toFixed(0)) : undefined;
}

/** The inverse, for people to read: `toMajorUnits(1250n, 2)` is `12.50`. */
export const toMajorUnits = (minor: bigint, exponent: number): string =>
  new Big(`${minor}e-${exponent}`).toFixed(exponent);
