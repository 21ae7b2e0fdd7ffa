import { sql } from 'kysely';
import { Columns, writeTogether } from '../infra/database/bulk.ts';
import type { MessageSource } from '../infra/database/schema/inbox.ts';
import { dueMarks, type DueMark } from '../infra/queues/due.ts';
import { settleMark } from '../infra/queues/marks.ts';
import type { Runtime } from '../infra/runtime.ts';
import type { Payloads } from '../infra/sales/inputs.ts';
import {
  factsOfMessage,
  joinFacts,
  linkFacts,
  orderKeysOf,
  suppliedFacts,
  type SaleFacts,
} from '../shared/sales/index.ts';
import { dueStage } from './runner/due-stage.ts';
import type { Stage } from './runner/stage.ts';

interface StoredMessage {
  readonly id: number;
  readonly merchant_id: string;
  readonly source: MessageSource;
  readonly received_at: Date;
  readonly payload: string;
}

function factsOf({ id, source, payload, ...stored }: StoredMessage): SaleFacts[] {
  const received_at = stored.received_at.getTime();
  switch (source) {
    case 'webhook':
    case 'receipt': {
      const { context_id, order_key, amount, currency, ...message } = JSON.parse(payload) as Payloads['receipt'];
      return factsOfMessage({ id: String(id), received_at, message, context_id, order_key, amount, currency });
    }
    case 'link':
      return [linkFacts({ ...(JSON.parse(payload) as Payloads['link']), received_at })];
    case 'supplied':
      return [suppliedFacts({ ...(JSON.parse(payload) as Payloads['supplied']), received_at })];
    case 'join': {
      const { order_key, other_key } = JSON.parse(payload) as Payloads['join'];
      return [joinFacts(order_key, other_key)];
    }
  }
}

const factColumns = new Columns({
  merchant_id: 'text',
  order_key: 'text',
  message_id: 'bigint',
  source: 'text',
  received_at: 'timestamptz',
  facts: 'json',
});

/** Reads each message's facts, keeps them, and sends them to every sale they name. An item's key is a message id. */
export const detectStage = (runtime: Runtime): Stage =>
  dueStage(runtime, {
    name: 'detect',
    lanes: 1,
    batchSize: 250,
    async process(unit, items) {
      const { rows: messages } = await sql<StoredMessage>`
        select id, merchant_id, source, received_at, payload from messages
        where id = any(${items.map(({ key }) => key)}::bigint[]) order by id
      `.execute(unit.tx);
      const rows = [];
      const marks: DueMark[] = [];
      for (const message of messages) {
        const { id: message_id, merchant_id, source } = message;
        const received_at = message.received_at.toISOString();
        for (const facts of factsOf(message)) {
          for (const order_key of orderKeysOf(facts)) {
            rows.push({ merchant_id, order_key, message_id, source, received_at, facts: JSON.stringify(facts) });
            marks.push(settleMark(merchant_id, order_key, { kind: 'facts', facts }));
          }
        }
      }
      await writeTogether(unit.tx, [factColumns.insertInto('facts', rows), dueMarks(unit, marks)]);
    },
  });
