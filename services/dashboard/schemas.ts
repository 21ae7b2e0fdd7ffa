// The replies of the dashboard's own routes. The browser imports their types, so nothing here may reach server code.
import { z } from 'zod';
import { SALE_STATES } from '../../shared/sale.ts';
import { amountText } from '../../shared/schemas.ts';
import { MAX_COUNT } from './constants.ts';

export const sessionSchema = z
  .object({
    role: z.enum(['operator', 'merchant']).nullable().meta({ description: 'Null when signed out.' }),
    merchant_id: z.string().nullable(),
  })
  .meta({ id: 'DashboardSession' });

export type Session = z.infer<typeof sessionSchema>;

const count = z.int().meta({ description: `${MAX_COUNT + 1} stands for any number above ${MAX_COUNT}.` });
const time = z.iso.datetime();

const activitySchema = z.object({
  from: z.int().meta({ description: 'When the first step starts, in milliseconds since the epoch.' }),
  step_ms: z.int(),
  steps: z.int(),
  shortened: z.boolean().meta({ description: "A busy merchant's charts cover only its latest sales." }),
  points: z.array(
    z.object({ stage: z.string(), step: z.int(), items: z.int(), mean_ms: z.number(), max_ms: z.number() }),
  ),
});
export type Activity = z.infer<typeof activitySchema>;

export const overviewSchema = z.object({
  activity: activitySchema,
  backlog: z.array(z.object({ stage: z.string(), count, oldest_due_at: time.nullable() })),
  sales: z.record(z.enum(SALE_STATES), count),
  waiting: z.array(z.object({ need: z.string(), state: z.enum(SALE_STATES), count: z.int(), at_least: z.boolean() })),
  failed_jobs: count,
  failing_subscriptions: count,
  last_refusal_at: time.nullable(),
  workers: z.int().nullable().meta({ description: 'Live worker processes. Null for a merchant.' }),
});
export type Overview = z.infer<typeof overviewSchema>;

export const failedJobSchema = z
  .object({
    id: z.int(),
    stage: z.string(),
    merchant_id: z.string().nullable().meta({ description: 'Null for work that concerns every merchant.' }),
    key: z.string().meta({ description: 'What the job is about. For the detect stage, a message id.' }),
    order_key: z.string().nullable().meta({ description: 'For an unread message, the order that it seems to name.' }),
    error: z.string(),
    attempts: z.int(),
    next_attempt_at: time,
  })
  .meta({ id: 'FailedJob' });
export type FailedJob = z.infer<typeof failedJobSchema>;

export const refusalSchema = z
  .object({
    merchant_id: z.string(),
    code: z.string(),
    message: z.string().meta({ description: 'Of the latest one.' }),
    user_agent: z.string().nullable(),
    count: z.int(),
    first_at: time,
    last_at: time,
  })
  .meta({ id: 'Refusal' });
export type Refusal = z.infer<typeof refusalSchema>;

export const searchResultSchema = z
  .object({
    sales: z.array(
      z.object({
        merchant_id: z.string(),
        order_key: z.string(),
        joined_to: z.string().nullable(),
        state: z.enum(SALE_STATES).nullable().meta({ description: 'Null if joined, or if only a link has come.' }),
        amount: amountText.nullable(),
        currency: z.string().nullable(),
        matched: z.enum(['order', 'context', 'record', 'event', 'settlement']),
      }),
    ),
    has_more: z.boolean(),
    record: z.object({ hash: z.string(), log_index: z.int(), context_id: z.string() }).nullable(),
    event: z.object({ id: z.string(), merchant_id: z.string(), type: z.string(), timestamp: time }).nullable(),
  })
  .meta({ id: 'SearchResult' });
export type SearchResult = z.infer<typeof searchResultSchema>;

const timelineEntrySchema = z.object({
  at: time.meta({ description: 'When it happened, or for what is still to come, when it is due.' }),
  stage: z.string().meta({ description: 'ingest, detect, attest, settle, evidence, publish, deliver or pay.' }),
  outcome: z.enum(['done', 'due', 'failed']),
  summary: z.string(),
  detail: z.string().optional(),
  event_id: z.string().optional(),
  subscription_id: z.string().optional(),
  payout_id: z.string().optional(),
  job_id: z.int().optional(),
});
export type TimelineEntry = z.infer<typeof timelineEntrySchema>;

export const timelineSchema = z
  .object({
    entries: z.array(timelineEntrySchema).meta({ description: 'Oldest first.' }),
    complete: z.boolean().meta({ description: 'False if earlier messages, revisions or deliveries are left out.' }),
  })
  .meta({ id: 'Timeline' });
export type Timeline = z.infer<typeof timelineSchema>;
