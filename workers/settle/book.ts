import { sql } from 'kysely';
import { Columns } from '../../infra/database/bulk.ts';
import type { Db } from '../../infra/database/connect.ts';
import type { Payout } from '../../shared/sale.ts';

interface Change {
  readonly creator_key: string;
  readonly currency: string;
  readonly amount: bigint;
}

export interface Entry extends Change {
  readonly merchant_id: string;
  readonly order_key: string;
  readonly settlement_id: string;
}

/** There are payouts only where there is a currency. */
interface Earnings {
  readonly currency: string | null;
  readonly payouts: readonly Payout[];
}

/** What to book so that a sale's entries add up to its new payouts. */
export function differences(before: Earnings, after: Earnings): Change[] {
  const changes = new Map<string, Change>();
  function add({ currency, payouts }: Earnings, sign: bigint): void {
    for (const { creator_key, amount } of payouts) {
      const soFar = changes.get(creator_key + currency)?.amount ?? 0n;
      changes.set(creator_key + currency, { creator_key, currency: currency!, amount: soFar + sign * BigInt(amount) });
    }
  }
  add(before, -1n);
  add(after, 1n);
  return [...changes.values()].filter(({ amount }) => amount !== 0n);
}

const columns = new Columns<Entry>({
  merchant_id: 'text',
  order_key: 'text',
  settlement_id: 'text',
  creator_key: 'text',
  currency: 'text',
  amount: 'numeric',
});

/** Appends to the ledger and moves the balances with it. They stay locked until the commit, so call it late. */
export async function book(tx: Db, entries: readonly Entry[]): Promise<void> {
  if (entries.length === 0) return;
  await sql`
    with booked as (${columns.insertInto('ledger', entries)} returning merchant_id, creator_key, currency, amount)
    insert into balances (merchant_id, creator_key, currency, booked)
    select merchant_id, creator_key, currency, sum(amount) from booked group by 1, 2, 3 order by 1, 2, 3
    on conflict (merchant_id, creator_key, currency) do update set booked = balances.booked + excluded.booked
  `.execute(tx);
}
