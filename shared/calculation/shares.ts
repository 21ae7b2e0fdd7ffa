import type { Floors } from '../policy/floors.ts';
import type { Policy } from '../policy/policy.ts';
import { SHARE_TOLERANCE } from './distribution.ts';

function sumOf(values: Float64Array): number {
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += values[index]!;
  return sum;
}

/** §8.5 */
export function normalize(values: Float64Array): Float64Array {
  const total = sumOf(values);
  return values.map((value) => value / total);
}

function applyMinimum(shares: Float64Array, floor: number): Float64Array {
  const boost = sumOf(shares.map((share) => (share < floor ? floor - share : 0)));
  const above = sumOf(shares.filter((share) => share >= floor));
  if (above <= boost) return shares.map(() => 1 / shares.length);
  const scale = (above - boost) / above;
  return shares.map((share) => (share < floor ? floor : share * scale));
}

function applyMaximum(shares: Float64Array, cap: number): Float64Array {
  const excess = sumOf(shares.map((share) => (share > cap ? share - cap : 0)));
  const below = sumOf(shares.filter((share) => share <= cap));
  // Dividing the share first: the scale on its own overflows when the shares below the cap are tiny.
  return shares.map((share) => (share > cap ? cap : share && (share / below) * (below + excess)));
}

/** §8.4 and §8.5 on the shares of the nodes that scored. Each bound is applied once, so a share can end outside it. */
export function constrain(initial: Float64Array, policy: Policy, warnings: string[]): Float64Array {
  const { minimum_share, maximum_share } = policy.constraints ?? {};
  let shares = initial;
  if (minimum_share) shares = applyMinimum(shares, minimum_share);
  if (maximum_share) shares = applyMaximum(shares, maximum_share);
  shares = normalize(shares);

  if (minimum_share && shares.some((share) => share < minimum_share - SHARE_TOLERANCE)) {
    warnings.push(`A call's share ends below minimum_share (${minimum_share}) after the single pass of §8.4.`);
  }
  if (maximum_share && shares.some((share) => share > maximum_share + SHARE_TOLERANCE)) {
    warnings.push(`A call's share ends above maximum_share (${maximum_share}) after the single pass of §8.4.`);
  }
  return shares;
}

export const floorOf = (floors: Floors, key: string): number => (Object.hasOwn(floors, key) ? floors[key]! : 0);

/** §8.7 on the shares of `creators`. */
export function applyFloors(
  creators: readonly string[],
  initial: Float64Array,
  minimumFloors: Floors,
  warnings: string[],
): Float64Array {
  const floors = creators.map((key) => floorOf(minimumFloors, key));
  const boost = sumOf(initial.map((share, index) => Math.max(0, floors[index]! - share)));
  const others = sumOf(initial.filter((share, index) => share >= floors[index]!));
  if (others <= boost) {
    if (boost > 0) warnings.push('The creator floors cannot all be met, so none is applied (§8.7).');
    return normalize(initial);
  }
  const scale = (others - boost) / others;
  const shares = normalize(initial.map((share, index) => (share < floors[index]! ? floors[index]! : share * scale)));
  for (const [index, key] of creators.entries()) {
    if (shares[index]! < floors[index]! - SHARE_TOLERANCE) {
      warnings.push(`Creator ${key} ends below its floor (${floors[index]}) after the single pass of §8.7.`);
    }
  }
  return shares;
}
