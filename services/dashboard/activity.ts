// What each stage did lately, in steps for a chart.
import { sql } from 'kysely';
import type { Db } from '../../infra/database/connect.ts';
import { SALE_STATES } from '../../shared/sale.ts';
import type { Activity } from './schemas.ts';

const STEPS = 60;

/** How many of a merchant's latest events, and of its latest sales, are read. */
const SAMPLE = 400;

function windowOf(spanMs: number, now: number) {
  const step_ms = Math.ceil(spanMs / STEPS / 1_000) * 1_000;
  // On whole steps, so that a point keeps its value from one refresh to the next.
  return { from: (Math.floor(now / step_ms) + 1 - STEPS) * step_ms, step_ms, steps: STEPS };
}

const epochMs = (column: string) => sql`(extract(epoch from ${sql.ref(column)}) * 1000)::float8`;

export async function deploymentActivity(db: Db, spanMs: number): Promise<Activity> {
  const window = windowOf(spanMs, Date.now());
  const { rows: points } = await sql<Activity['points'][number]>`
    select stage, floor((${epochMs('at')} - ${window.from}) / ${window.step_ms})::int as step, sum(items)::bigint as items,
      (sum(latency_sum_ms) / sum(items))::float8 as mean_ms, max(latency_max_ms) as max_ms
    from stage_activity where at >= ${new Date(window.from)} and items > 0 group by 1, 2
  `.execute(db);
  return { ...window, shortened: false, points };
}

type Timing = [stage: string, doneAt: number, dueAt: number];

/**
 * Workers tally for the whole deployment, which is not a merchant's to see. A merchant's figures are worked out from
 * the times on its own latest messages, events and deliveries, so that the write path keeps no tally per merchant.
 */
export async function merchantActivity(db: Db, merchant_id: string, spanMs: number): Promise<Activity> {
  const now = Date.now();
  const limit = sql.lit(SAMPLE);
  const { rows } = await sql<{ timings: Timing[]; sampled_from: number | null }>`
    with latest as materialized (
      select seq, type, order_key, created_at from events
      where merchant_id = ${merchant_id} and created_at >= ${new Date(now - spanMs)} order by created_at desc limit ${limit}
    ),
    newest as materialized (
      select order_key from unnest(${SALE_STATES}::text[]) wanted, lateral (
        select order_key, seq from sales where merchant_id = ${merchant_id} and state = wanted order by seq desc limit ${limit}) s
      order by seq desc limit ${limit}
    ),
    seen as materialized (
      select f.* from (select order_key from latest union select order_key from newest) k, lateral (
        select order_key, message_id, received_at, detected_at from facts
        where merchant_id = ${merchant_id} and order_key = k.order_key order by message_id desc limit 10) f
    )
    select
      greatest(
        (select min(${epochMs('created_at')}) from latest having count(*) = ${limit}),
        (select min(at) from (
          select min(${epochMs('detected_at')}) as at from seen where order_key = any(array(select order_key from newest)) group by order_key
        ) firsts having count(*) = ${limit})
      ) as sampled_from,
      to_json(array(
        select json_build_array('detect', ${epochMs('detected_at')}, ${epochMs('received_at')})
        from (select distinct message_id, received_at, detected_at from seen) messages
        union all
        select json_build_array(case type when 'evidence.checked' then 'evidence' else 'settle' end, ${epochMs('created_at')}, ${epochMs('detected_at')})
        from latest, lateral (
          select detected_at from facts where merchant_id = ${merchant_id} and order_key = latest.order_key
            and detected_at <= latest.created_at order by message_id desc limit 1) f
        union all
        select json_build_array('deliver', ${epochMs('finished_at')}, ${epochMs('created_at')})
        from latest, lateral (select state, finished_at from deliveries where event_seq = latest.seq limit 10) d
        where state = 'delivered'
      )) as timings
  `.execute(db);
  const { timings, sampled_from } = rows[0]!;
  const covered = Math.min(spanMs, Math.max(now - (sampled_from ?? 0), 1));
  const window = windowOf(covered, now);
  const points = new Map<string, Activity['points'][number]>();
  for (const [stage, doneAt, dueAt] of timings) {
    const step = Math.floor((doneAt - window.from) / window.step_ms);
    if (step < 0) continue;
    const point = points.get(stage + step) ?? { stage, step, items: 0, mean_ms: 0, max_ms: 0 };
    const latency = Math.max(doneAt - dueAt, 0);
    point.mean_ms += (latency - point.mean_ms) / ++point.items;
    point.max_ms = Math.max(point.max_ms, latency);
    points.set(stage + step, point);
  }
  return { ...window, shortened: covered < spanMs, points: [...points.values()] };
}
