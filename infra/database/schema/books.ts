import type { Generated } from 'kysely';
import { KEY } from './columns.ts';

export interface BookTables {
  /** Append-only. Each revision of a sale books its difference from the one before. */
  ledger: {
    id: Generated<number>;
    merchant_id: string;
    order_key: string;
    settlement_id: string;
    creator_key: string;
    currency: string;
    amount: string;
    created_at: Generated<Date>;
  };
  /** The ledger's running totals, changed in the transaction that changes it. Lock rows in primary key order. */
  balances: { merchant_id: string; creator_key: string; currency: string; booked: string; paid: Generated<string> };
}

export const books = `
  create table ledger (
    id bigint generated always as identity primary key,
    merchant_id ${KEY} not null,
    order_key ${KEY} not null,
    settlement_id ${KEY} not null,
    creator_key ${KEY} not null,
    currency ${KEY} not null,
    amount numeric not null,
    created_at timestamptz not null default now()
  );
  create index on ledger (merchant_id, order_key);

  create table balances (
    merchant_id ${KEY} not null,
    creator_key ${KEY} not null,
    currency ${KEY} not null,
    booked numeric not null,
    paid numeric not null default 0,
    primary key (merchant_id, creator_key, currency)
  ) with (fillfactor = 50);
`;
