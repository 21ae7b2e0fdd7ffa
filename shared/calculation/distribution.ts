/** Creator key → share. The shares sum to 1, or there are none. */
export type Distribution = Readonly<Record<string, number>>;

/** The key under which gap nodes earn (§8.6). */
export const UNSIGNED = '__unsigned__';

export const SHARE_TOLERANCE = 1e-9;

/** §9.3: the same keys, and every share within 1e-9. */
export function distributionsMatch(a: Distribution, b: Distribution): boolean {
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && Math.abs(a[key]! - b[key]!) <= SHARE_TOLERANCE)
  );
}
