import type { Generated } from 'kysely';
import type { Terms } from '../../sales/stored.ts';
import { KEY, type Json, type NullableJson } from './columns.ts';

export interface CreatorTables {
  creators: {
    id: string;
    merchant_id: string;
    name: string;
    server_url: string | null;
    payout_reference: string | null;
    /** The most of the creator's own floor that the merchant will honour. */
    accepted_floor: number;
    /** The document last found at the creator's policy URL. */
    policy: NullableJson<unknown>;
    created_at: Generated<Date>;
  };
  creator_keys: { merchant_id: string; key: string; creator_id: string };
  /** Terms agreed for a session before its sale. */
  negotiations: { merchant_id: string; context_id: string; terms: Json<Terms>; created_at: Generated<Date> };
}

export const creators = `
  create table creators (
    id ${KEY} primary key,
    merchant_id ${KEY} not null references merchants,
    name text not null,
    server_url text,
    payout_reference text,
    accepted_floor double precision not null,
    policy json,
    created_at timestamptz not null default now()
  );
  create index on creators (merchant_id, id);

  create table creator_keys (
    merchant_id ${KEY} not null,
    key ${KEY} not null,
    creator_id ${KEY} not null references creators on delete cascade,
    primary key (merchant_id, key)
  );
  create index on creator_keys (creator_id);

  create table negotiations (
    merchant_id ${KEY} not null references merchants,
    context_id ${KEY} not null,
    terms json not null,
    created_at timestamptz not null default now(),
    primary key (merchant_id, context_id)
  );
`;
