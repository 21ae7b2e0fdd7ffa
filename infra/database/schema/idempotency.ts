import { KEY } from './columns.ts';

export interface IdempotencyTables {
  idempotency_keys: {
    /** The hash of the key, with the merchant and scope that sent it. */
    id: Buffer;
    /** Tells the request that holds the key from one that lost it by freezing. */
    holder: string;
    /** The hash of the URL and body. Sealed, since a body may hold a secret short enough to guess. */
    request: Buffer;
    /** Sealed, since replies hold secrets. Null while the first request runs. */
    reply: Buffer | null;
    /** Seconds away while the first request runs and renews it; a day away once there is a reply. */
    expires_at: Date;
  };
}

export const idempotency = `
  create table idempotency_keys (
    id bytea primary key,
    holder ${KEY} not null,
    request bytea not null,
    reply bytea,
    expires_at timestamptz not null
  );
  create index on idempotency_keys (expires_at);
`;
