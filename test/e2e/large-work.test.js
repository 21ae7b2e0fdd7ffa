import pg from 'pg';
import { acpCompletion } from '../support/rail-messages.js';
import { toolChain } from '../support/records.js';
import { clientOf, until, useService } from '../support/service.js';
import { newContext, shop } from '../support/shopping.js';

const service = useService();
const context_id = newContext();
let merchant, settlement;

beforeAll(async () => {
  merchant = await service.addMerchant();
  const records = toolChain(Array(1_100).fill('search'), { context_id });
  while (records.length > 0) await Promise.all(records.splice(0, 50).map((record) => merchant.submit(record)));
  await merchant.post('/v1/receipts', { context_id, ...acpCompletion() });
  ({ settlement } = await merchant.sale('cs_1', 'settled'));
});

test('while large work is stuck small work goes on, and large work beyond its queue is refused', async () => {
  const small = `/v1/settlements/${(await shop(merchant)).sale.settlement.id}/verification`;
  await merchant.get(small);

  // A thread reads this table for its first task, and only the thread for small work has had one.
  const blocker = new pg.Client(service.env.DATABASE_URL);
  await blocker.connect();
  const answers = [];
  const requests = [];
  try {
    await blocker.query('begin; lock table log_identity');
    for (let n = 0; n < 11; n++) {
      const request = merchant.call('GET', `/v1/settlements/${settlement.id}/explanation`);
      requests.push(request.then((answer) => answers.push(answer)));
    }
    await until(() => answers.length === 2);
    expect((await merchant.get(small)).valid).toBe(true);
    expect(answers.map(({ status, body }) => [status, body.code])).toEqual(Array(2).fill([503, 'overloaded']));
  } finally {
    await blocker.end();
  }
  await Promise.all(requests);
  expect(answers.slice(2).map(({ body }) => body.omitted.nodes)).toEqual(Array(9).fill(901));
});

test('a bundle of many records is whole, and its full graph is refused with a way out', async () => {
  const { records } = await merchant.get(`/v1/settlements/${settlement.id}/bundle`);
  expect(new Set(records.map(({ log_index }) => log_index)).size).toBe(1_101);
  const graphs = clientOf(merchant.graph_url);
  const pinned = `/graph/${context_id}?tree_size=${settlement.recommendation.graph_tree_size}`;
  expect((await graphs.call('GET', pinned)).body).toMatchObject({
    code: 'graph_too_large',
    detail: expect.stringMatching(/more than 500000 edges.*compact/),
  });
  expect((await graphs.get(`${pinned}&compact=true`)).node_count).toBe(1_101);
});

test('the threads do not keep a stopped service alive', async () => {
  expect(await service.stop()).toBe(0);
});
