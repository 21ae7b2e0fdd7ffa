import { sha256Hex } from '../hash.ts';
import type { Adjustment, Order } from '../rails/rail.ts';
import { isKnown, larger, type Notes, resolveAmount, sum } from './amounts.ts';
import type { SaleFacts } from './facts.ts';

/** Each list is a snapshot of all refunds so far, so the largest counts. */
function listedRefunds({ refund_lists = [] }: Order, currency: string | null, notes: Notes): bigint | null {
  const sums = refund_lists.map((list) => sum(list.map((amount) => resolveAmount(amount, currency, notes))));
  const longest = (readable: boolean) =>
    refund_lists.reduce(
      (most, list, index) => (isKnown(sums[index]) === readable ? Math.max(most, list.length) : most),
      0,
    );
  // A sender mends an unreadable list by sending all of it again.
  return longest(false) > longest(true) ? null : sums.filter(isKnown).reduce(larger, 0n);
}

function adjustedRefunds(order: Order, currency: string | null, listed: bigint | null, notes: Notes): bigint | null {
  function amountOf({ kind, amount, currency: own }: Adjustment): bigint | null {
    // Goods can come back without money, but a refund cannot.
    if (amount === undefined) return kind === 'refund' && !listed ? null : 0n;
    if (own !== undefined && currency !== null && own !== currency) return (notes.add('currencies_mixed'), null);
    return resolveAmount(amount, currency, notes);
  }
  const completed = order.adjustments?.filter(({ state }) => state === 'completed') ?? [];
  if (completed.length === 0) return 0n;
  const totalOf = (kind: Adjustment['kind']) => sum(completed.filter((one) => one.kind === kind).map(amountOf));

  const [refunds, returns, disputes] = [totalOf('refund'), totalOf('return'), totalOf('dispute')];
  if (refunds === null || returns === null) return null;
  if (refunds > 0n && returns > 0n && refunds !== returns) notes.add('return_and_refund');
  if (disputes) notes.add('dispute_counted');
  // Nothing links a return to its refund, so they are taken to be the same money.
  return sum([larger(refunds, returns), disputes, totalOf('other')]);
}

/** All that has gone back to the buyer, or null while that cannot be told. */
export function refundedOf(order: Order, currency: string | null, notes: Notes): bigint | null {
  const listed = listedRefunds(order, currency, notes);
  const adjusted = adjustedRefunds(order, currency, listed, notes);
  // Lists restate what adjustments say, so the two are never added.
  if (listed !== null && adjusted !== null) return larger(listed, adjusted);
  if (currency !== null) notes.add('refund_unknown');
  return null;
}

/** Changes with each new refund that a rail tells of, and not when one is told again. */
export function refundsPrint({ orders = [] }: SaleFacts): string {
  const refunds = orders.flatMap(({ adjustments = [], refund_lists = [] }) => [
    ...adjustments.filter(({ state }) => state === 'completed').map(({ id, amount }) => [id, amount]),
    ...refund_lists,
  ]);
  return sha256Hex(JSON.stringify(refunds)).slice(0, 32);
}

/** The merchant's figure can add to the rails'. It replaces an unreadable one only until another refund comes. */
export function withSuppliedRefund(stated: bigint | null, facts: SaleFacts, notes: Notes): bigint | null {
  const said = facts.supplied?.refunded;
  if (!said) return stated;
  const amount = BigInt(said.value);
  if (stated !== null) {
    if (amount < stated) notes.add('supplied_ignored');
    return larger(stated, amount);
  }
  if (said.covers !== refundsPrint(facts)) return null;
  notes.delete('refund_unknown');
  return amount;
}
