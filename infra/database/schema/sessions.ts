import { KEY } from './columns.ts';

export interface SessionTables {
  /** Dashboard sign-ins. Nothing here can be turned back into a cookie or a token. */
  sessions: {
    hash: Buffer;
    /** The API key that a merchant signed in with. Null for the operator. */
    token_id: string | null;
    /** For the operator: the admin token's MAC under the cookie's secret, which stops fitting when the token changes. */
    admin_proof: Buffer | null;
    expires_at: Date;
  };
}

export const sessions = `
  create table sessions (
    hash bytea primary key,
    token_id ${KEY} references tokens on delete cascade,
    admin_proof bytea,
    expires_at timestamptz not null,
    check ((token_id is null) <> (admin_proof is null))
  );
  create index on sessions (token_id);
  create index on sessions (expires_at);
`;
