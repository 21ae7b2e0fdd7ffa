// Shoppers whose senders retry until they are answered, a subscriber, and a reader of the event list.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLocalServer } from '../support/local-server.js';
import { acpAdjustment, acpCompletion, acpOrder } from '../support/rail-messages.js';
import { acpSignature, request } from '../support/service.js';
import { newTrip } from '../support/trips.js';

const SHOPPERS = 8;

export async function startTraffic({ urls, apis }, pick) {
  const merchant = await apis[0].service.addMerchant();
  const subscriber = await startLocalServer();
  const { secret } = await merchant.post('/v1/subscriptions', { url: subscriber.url });
  const traffic = { merchant, subscriber, secret, trips: [], proofs: [], listed: [], acknowledged: 0, retries: 0 };
  let [shopping, cursor] = [true, ''];

  /** To either api process, until one answers with something other than a 503. */
  async function send(method, url, options) {
    for (; ; traffic.retries++, await sleep(50)) {
      const reply = await request(method, url.replace(urls[0], urls[pick(2)]), options()).catch((error) => {
        if (!(error instanceof TypeError)) throw error;
      });
      if (!reply || reply.status === 503) continue;
      assert.ok(reply.status < 300, `${method} answered ${reply.status}: ${reply.text}`);
      return reply.body;
    }
  }

  const signed = ({ body }) => ({
    body: JSON.stringify(body),
    headers: acpSignature(merchant.webhook_secret, JSON.stringify(body)),
  });
  const post = (path, body) => send('POST', urls[0] + path, () => ({ token: merchant.api_key, body }));
  const webhook = (message) => send('POST', merchant.webhook_url, () => signed(message));

  async function shop() {
    const trip = newTrip(1 + pick(4), pick);
    const { id, total, context_id } = trip;
    for (const record of trip.records) {
      traffic.proofs.push({ record, ...(await send('POST', merchant.log_url, () => ({ body: record }))) });
    }
    trip.refunded = pick(3) === 0 ? 1 + pick(total - 1) : 0;
    const adjustments = [acpAdjustment({ amount: trip.refunded })];
    // Each message holds something that the others lack, so the sale is right only if none is lost.
    const answers = await Promise.all([
      post('/v1/links', { order_key: id, context_id }),
      post('/v1/receipts', acpCompletion({ id, total })),
      ...(trip.refunded
        ? [webhook(acpOrder({ id, total: null, type: 'order_update', status: 'created', adjustments }))]
        : []),
    ]);
    traffic.acknowledged += answers.length;
    traffic.trips.push(trip);
  }

  traffic.readEvents = async () => {
    const page = await send('GET', `${urls[0]}/v1/events?limit=1000&cursor=${cursor}`, () => ({
      token: merchant.api_key,
    }));
    traffic.listed.push(...page.data);
    cursor = page.next_cursor;
    return page.data.length;
  };

  async function repeat(work, pauseMs) {
    while (shopping) await work().then(() => sleep(pauseMs));
  }
  const running = Promise.all([
    repeat(traffic.readEvents, 20),
    ...Array.from({ length: SHOPPERS }, () => repeat(shop, 20)),
  ]);
  // Seen by `stop`.
  running.catch(() => {});

  traffic.probe = async () => (await request('POST', merchant.webhook_url, signed({ body: { type: 'probe' } }))).status;
  traffic.stop = () => ((shopping = false), running);
  return traffic;
}
