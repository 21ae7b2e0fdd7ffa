import type { Generated } from 'kysely';
import type { EventType } from '../../../shared/events.ts';
import { CHURNING, INLINE, KEY } from './columns.ts';

export interface EventTables {
  events: {
    /** Rises in the order of commits, so a reader that has seen one value has seen all below it. */
    seq: Generated<number>;
    id: string;
    merchant_id: string;
    type: EventType;
    order_key: string | null;
    created_at: Generated<Date>;
    /** The whole event, as it is signed and sent. */
    body: string;
  };
  subscriptions: {
    id: string;
    merchant_id: string;
    url: string;
    /** Null for every type. */
    event_types: string[] | null;
    secrets: Buffer;
    created_at: Generated<Date>;
  };
  deliveries: {
    subscription_id: string;
    event_seq: number;
    /** Null once nothing more is to be tried. */
    due_at: Generated<Date | null>;
  };
}

export const events = `
  create table events (
    seq bigint generated always as identity primary key,
    id ${KEY} not null unique,
    merchant_id ${KEY} not null,
    type text not null,
    order_key ${KEY},
    created_at timestamptz not null default now(),
    body text not null
  ) ${INLINE};
  create index on events (merchant_id, seq);
  create index on events (merchant_id, order_key) where order_key is not null;

  create table subscriptions (
    id ${KEY} primary key,
    merchant_id ${KEY} not null references merchants,
    url text not null,
    event_types text[],
    secrets bytea not null,
    created_at timestamptz not null default now()
  );
  create index on subscriptions (merchant_id, id);

  create table deliveries (
    subscription_id ${KEY} not null,
    event_seq bigint not null,
    due_at timestamptz default now(),
    primary key (event_seq, subscription_id)
  ) ${CHURNING};
`;
