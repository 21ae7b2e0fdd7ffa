import { timingSafeEqual } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { TributaryError } from '../../../shared/errors.ts';
import { sha256 } from '../../../shared/hash.ts';
import { signEvent } from '../../../shared/webhooks/standard-webhooks.ts';
import type { Client, Sale, TributaryEvent } from '../../client/index.ts';
import { readBody } from '../../http/read-body.ts';

const DESCRIPTION = "The demo's own subscriber";
const TOLERANCE_SECONDS = 300;
const PATIENCE_MS = 60_000;

export type SaleEvent = Extract<TributaryEvent, { data: Sale }>;

export interface Subscriber {
  /** The first verified event, past or to come, whose sale is as wanted. */
  received(wanted: (sale: Sale) => boolean): Promise<SaleEvent>;
  close(): Promise<void>;
}

/** As Standard Webhooks asks of a receiver: a recent timestamp, and one matching signature. */
function isSigned({ headers }: IncomingMessage, body: Buffer, secret: string): boolean {
  const timestampSeconds = Number(headers['webhook-timestamp']);
  const expected = signEvent({ id: String(headers['webhook-id']), timestampSeconds, body }, [secret]);
  const matches = (given: string) => timingSafeEqual(sha256(given), sha256(expected['webhook-signature']));
  const isRecent = Math.abs(Date.now() / 1000 - timestampSeconds) <= TOLERANCE_SECONDS;
  return isRecent && String(headers['webhook-signature']).split(' ').some(matches);
}

/** An HTTP endpoint such as a shop's accounting system would have, subscribed for as long as it is open. */
export async function openSubscriber({ subscriptions }: Client): Promise<Subscriber> {
  // One that a killed demo left behind points at a port that is no longer its own.
  for (const { id, description } of await subscriptions.list().all()) {
    if (description === DESCRIPTION) await subscriptions.remove(id);
  }

  const server = createServer().unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { id, secret } = await subscriptions.create({
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/events`,
    event_types: ['settlement.created', 'settlement.updated'],
    description: DESCRIPTION,
  });

  const events: SaleEvent[] = [];
  const arrivals = new EventEmitter();
  async function take(request: IncomingMessage): Promise<number> {
    const body = await readBody(request);
    if (!isSigned(request, body, secret)) return 401;
    events.push(JSON.parse(body.toString()) as SaleEvent);
    arrivals.emit('event');
    return 204;
  }
  server.on('request', (request, response) => {
    void take(request)
      .catch(() => 400)
      .then((status) => response.writeHead(status).end());
  });

  return {
    async received(wanted) {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      for (;;) {
        const found = events.find(({ data }) => wanted(data));
        if (found) return found;
        await once(arrivals, 'event', { signal }).catch(() => {
          const remedy = 'Run it again with TRIBUTARY_LOG_LEVEL=info to see why.';
          throw new TributaryError('timeout', `No event came within ${PATIENCE_MS / 1000} s. ${remedy}`);
        });
      }
    },
    async close() {
      await subscriptions.remove(id).finally(() => server.close());
    },
  };
}
