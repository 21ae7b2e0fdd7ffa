import { sql } from 'kysely';
import { Columns, writeTogether, type Statement } from '../database/bulk.ts';
import type { Db } from '../database/connect.ts';
import type { StageName, Wake } from './stages.ts';

/** A transaction, and the stages to wake once it has committed. */
export interface Unit {
  readonly tx: Db;
  readonly wake: Wake;
}

export async function inUnit<Result>(
  { db, wake }: { readonly db: Db; readonly wake: Wake },
  work: (unit: Unit) => Promise<Result>,
): Promise<Result> {
  const soonest = new Map<StageName, number>();
  const note: Wake = (stage, delayMs = 0) => void soonest.set(stage, Math.min(delayMs, soonest.get(stage) ?? Infinity));
  const result = await db.transaction().execute((tx) => work({ tx, wake: note }));
  for (const [stage, delayMs] of soonest) wake(stage, delayMs);
  return result;
}

export interface DueMark {
  readonly stage: StageName;
  readonly merchant_id: string;
  readonly key: string;
  readonly input?: unknown;
  readonly delay_ms?: number;
}

const markColumns = new Columns<Required<DueMark>>({
  stage: 'text',
  merchant_id: 'text',
  key: 'text',
  input: 'json',
  delay_ms: 'bigint',
});

/** The write that marks work as due, for `writeTogether`. Times are the database's, so machines need not agree. */
export function dueMarks(unit: Unit, marks: readonly DueMark[]): Statement | undefined {
  if (marks.length === 0) return undefined;
  const rows = marks.map(({ input, delay_ms = 0, ...mark }) => {
    unit.wake(mark.stage, delay_ms);
    return { ...mark, input: JSON.stringify(input), delay_ms: Math.ceil(delay_ms) };
  });
  return sql`
    insert into due (stage, merchant_id, key, input, due_at)
    select stage, merchant_id, key, input, statement_timestamp() + delay_ms * interval '1 ms' from ${markColumns.given(rows)}`;
}

export const markDue = (unit: Unit, marks: readonly DueMark[]): Promise<void> =>
  writeTogether(unit.tx, [dueMarks(unit, marks)]);
