import type { Distribution } from '../calculation/distribution.ts';
import { poolOf, splitPool } from '../money/pool.ts';
import type { Payout } from '../sale.ts';

/** What a settled sale pays each creator. `net` is its amount less its refunds. */
export function payoutsOf(net: bigint, share: number, distribution: Distribution): Payout[] {
  const { payouts } = splitPool(poolOf(net, share), distribution);
  return payouts.map(({ creator_key, amount }) => ({ creator_key, amount: String(amount) }));
}
