import { sql, type RawBuilder } from 'kysely';
import { binaryArray, hasBinaryForm } from './binary-array.ts';
import type { Db } from './connect.ts';

type ColumnType = 'text' | 'json' | 'bytea' | 'bigint' | 'integer' | 'smallint' | 'numeric' | 'boolean' | 'timestamptz';

export type Statement = RawBuilder<unknown>;

/**
 * Sends many rows as one array per column, so the statement's text and plan are the same for any number of rows.
 * Values for a `json` column are given as text.
 */
export class Columns<Row> {
  readonly #entries: [keyof Row & string, ColumnType][];
  readonly names: Statement;

  constructor(types: { readonly [Name in keyof Row]-?: ColumnType }) {
    this.#entries = Object.entries(types) as [keyof Row & string, ColumnType][];
    this.names = sql.raw(Object.keys(types).join(', '));
  }

  /** The rows as a table named `given`, with their 1-based `position`. */
  given(rows: readonly Row[]): Statement {
    const arrays = this.#entries.map(([name, type]) => {
      const values = rows.map((row) => row[name]);
      return sql`${hasBinaryForm(type) ? binaryArray(type, values as (string | Buffer | null)[]) : values}::${sql.raw(type)}[]`;
    });
    return sql`unnest(${sql.join(arrays)}) with ordinality as given(${this.names}, position)`;
  }

  /** Nothing when there are no rows. */
  insertInto(table: string, rows: readonly Row[], onConflict: Statement = sql``): Statement | undefined {
    if (rows.length === 0) return undefined;
    return sql`insert into ${sql.table(table)} (${this.names}) select ${this.names} from ${this.given(rows)} ${onConflict}`;
  }
}

/** Runs independent writes in one round trip. They are atomic together, and none sees another's rows. */
export async function writeTogether(db: Db, writes: readonly (Statement | undefined)[]): Promise<void> {
  const parts = writes.filter((write) => write !== undefined).map((write, n) => sql`${sql.raw(`w${n}`)} as (${write})`);
  if (parts.length > 0) await sql`with ${sql.join(parts)} select`.execute(db);
}
