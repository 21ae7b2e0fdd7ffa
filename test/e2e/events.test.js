import { once } from 'node:events';
import { get } from 'node:http';
import { createParser } from 'eventsource-parser';
import { numbered, numbersOf, publisherOf, upTo } from '../support/events.js';
import { spawnService, until, useService } from '../support/service.js';

const service = useService({ role: 'api' });
const streams = [];
let merchant;
let publisher;

beforeEach(async () => {
  merchant = await service.addMerchant();
  publisher = publisherOf(service);
});

afterEach(async () => {
  for (const { response } of streams.splice(0)) response.destroy();
  await publisher.close();
  expect(service.logs.filter(({ err }) => err)).toEqual([]);
});

async function openStream(query = '', { url = service.url, token = merchant.api_key, headers } = {}) {
  const options = { headers: { authorization: `Bearer ${token}`, ...headers } };
  const [response] = await once(get(`${url}/v1/events/stream${query}`, options), 'response');
  const events = [];
  const cursors = [];
  const parser = createParser({
    onEvent({ id, data }) {
      cursors.push(id);
      events.push(JSON.parse(data));
    },
  });
  response.setEncoding('utf8').on('data', (chunk) => parser.feed(chunk));
  const received = (count) => until(() => events.length >= count && events);
  streams.push({ response, events, cursors, received });
  return streams.at(-1);
}

const idsOf = (events) => events.map(({ id }) => id);

test('the list pages oldest first, and always gives a cursor to poll from', async () => {
  const empty = await merchant.get('/v1/events');
  expect(empty).toEqual({ data: [], next_cursor: '0', has_more: false });
  await publisher.publish(numbered(await service.addMerchant(), 2));
  const ids = await publisher.publish(numbered(merchant, 3));
  const first = await merchant.get(`/v1/events?limit=2&cursor=${empty.next_cursor}`);
  const second = await merchant.get(`/v1/events?limit=2&cursor=${first.next_cursor}`);
  expect(idsOf([...first.data, ...second.data])).toEqual(ids);
  expect([first.has_more, second.has_more]).toEqual([true, false]);
  for (const cursor of [second.next_cursor, 'now']) {
    expect(await merchant.get(`/v1/events?cursor=${cursor}`)).toEqual({ ...second, data: [] });
  }
  expect(await merchant.get(`/v1/events/${ids[0]}`)).toEqual(first.data[0]);
});

test.each(['/v1/events', '/v1/events/stream'])('%s refuses a bad cursor or type', async (path) => {
  for (const query of ['cursor=abc', 'cursor=-1', 'cursor=999999999', 'type=sale.made']) {
    const { status, body } = await merchant.call('GET', `${path}?${query}`);
    expect([status, body.errors[0].path]).toEqual([400, expect.stringContaining(query.split('=')[0])]);
  }
});

test.each([
  ['type=payout.created', [3]],
  ['type=payout.created,settlement.created', [0, 3]],
  ['order_key=cs_0', [0, 1]],
  ['order_key=cs_0&type=settlement.updated', [1]],
])('the list and the stream, live or from the past, filter by %s', async (query, positions) => {
  const live = await openStream(`?cursor=now&${query}`);
  const keyOf = (n) => `cs_${n}`;
  const ids = await publisher.publish([
    ...numbered(merchant, 1, { type: 'settlement.created', keyOf }),
    ...numbered(merchant, 2, { keyOf }),
    ...numbered(merchant, 1, { type: 'payout.created' }),
  ]);
  const wanted = positions.map((position) => ids[position]);
  expect(idsOf((await merchant.get(`/v1/events?${query}`)).data)).toEqual(wanted);
  expect(idsOf(await live.received(wanted.length))).toEqual(wanted);
  expect(idsOf(await (await openStream(`?${query}`)).received(wanted.length))).toEqual(wanted);
});

test('an event whose transaction commits late is not skipped', async () => {
  const stream = await openStream();
  let commit;
  const late = publisher.publish(numbered(merchant, 1), () => new Promise((resolve) => (commit = resolve)));
  await until(() => commit);
  let hasOvertaken = false;
  const prompt = publisher.publish(numbered(merchant, 1)).finally(() => (hasOvertaken = true));
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`;
  await until(async () => hasOvertaken || (await service.sql(waiting)).length > 0);
  const during = await merchant.get('/v1/events');
  commit();
  const ids = [...(await late), ...(await prompt)];
  const after = await merchant.get(`/v1/events?cursor=${during.next_cursor}`);
  expect(idsOf([...during.data, ...after.data])).toEqual(ids);
  expect(idsOf(await stream.received(2))).toEqual(ids);
});

test('a stream ends when its process stops, and resumes on another', async () => {
  const other = await spawnService({ role: 'api', env: service.env });
  await publisher.publish(numbered(merchant, 1));
  const first = await openStream('?cursor=now', { url: other.url });
  const seen = await publisher.publish(numbered(merchant, 2));
  expect(idsOf(await first.received(2))).toEqual(seen);
  const [, code] = await Promise.all([once(first.response, 'end'), other.stop()]);
  expect(code).toBe(0);

  const missed = await publisher.publish(numbered(merchant, 2));
  const byHeader = await openStream('?cursor=now', { headers: { 'last-event-id': first.cursors.at(-1) } });
  const byQuery = await openStream(`?cursor=${first.cursors.at(-1)}`);
  expect(idsOf(await byHeader.received(2))).toEqual(missed);
  expect(idsOf(await byQuery.received(2))).toEqual(missed);
});

test('a stream ends when its token is revoked', async () => {
  const { id, token } = await merchant.post('/v1/tokens', { scope: 'merchant' });
  const { response } = await openStream('', { token });
  await Promise.all([once(response, 'end'), merchant.delete(`/v1/tokens/${id}`)]);
  expect(response.complete).toBe(true);
});

test("readers that join while events flow each get all of their merchant's, once and in order", async () => {
  const merchants = [merchant, await service.addMerchant()];
  const readers = [];
  for (let round = 0; round < 25; round++) {
    const opening = upTo(20).map((n) => openStream('', { token: merchants[n % 2].api_key }));
    await Promise.all(upTo(4).map((n) => publisher.publish(numbered(merchants[n % 2], 2))));
    readers.push(...(await Promise.all(opening)));
  }
  const lists = await Promise.all(merchants.map(async ({ get }) => idsOf((await get('/v1/events')).data)));
  for (const [n, reader] of readers.entries()) expect(idsOf(await reader.received(100))).toEqual(lists[n % 2]);
});

test('a reader that stalls is served from the database later, and holds up no other', async () => {
  const [slow, quick] = [await openStream(), await openStream()];
  slow.response.pause();
  await publisher.publish(numbered(merchant, 400, { padding: 'x'.repeat(100_000) }));
  expect(numbersOf(await quick.received(400))).toEqual(upTo(400));
  const page = await merchant.get('/v1/events?limit=1000');
  expect([page.data.length, page.has_more]).toEqual([84, true]);

  // Had the service kept the rest in memory for the reader, this change would not show.
  await service.sql(`update events set body = '{"data":{"n":"reread"}}' where seq = ${quick.cursors.at(-1)}`);
  slow.response.resume();
  expect(numbersOf(await slow.received(400))).toEqual([...upTo(399), 'reread']);
});
