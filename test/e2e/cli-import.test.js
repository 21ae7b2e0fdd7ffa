import { newFile, tributary } from '../support/command.js';
import { sendJson, startLocalServer } from '../support/local-server.js';
import { acpOrder, base64 } from '../support/rail-messages.js';
import { revocation, toolCall, toolChain } from '../support/records.js';
import { useService } from '../support/service.js';
import { newContext, total } from '../support/shopping.js';

const service = useService();

const linesOf = (items, end = '\n') =>
  items.map((item) => (typeof item === 'string' ? item : JSON.stringify(item)) + end).join('');

const importing = (kind, { api_key }, content, url = service.url) =>
  tributary(['import', kind, newFile(content, 'past.jsonl'), '--json', '--url', url], {
    env: { TRIBUTARY_API_KEY: api_key },
  });

test('records and webhooks, as Windows saves them and run twice, settle each sale once', async () => {
  const merchant = await service.addMerchant();
  const contexts = Array.from({ length: 40 }, newContext);
  const records = contexts.flatMap((context_id) => toolChain(['search', 'reviews'], { context_id }));
  const webhooks = contexts.map((context_id, n) => ({ context_id, ...acpOrder({ id: `cs_${n}` }) }));
  const saved = (items) => `\uFEFF${linesOf(['', ...items, ' '], '\r\n')}`;
  for (let run = 0; run < 2; run++) {
    const logged = await importing('records', merchant, saved([{ record: records[0] }, ...records.slice(1)]));
    expect([logged.code, logged.json()]).toEqual([0, { accepted: 80, refused: [] }]);
    const taken = await importing('webhooks', merchant, saved([...webhooks, webhooks[0].body]));
    expect(taken.json()).toEqual({ accepted: 41, refused: [] });
  }
  await service.idle();
  expect((await merchant.get('/v1/sales')).data.map(({ state }) => state)).toEqual(Array(40).fill('settled'));
  expect(total((await merchant.get('/v1/balances')).data)).toBe(40_000n);
});

test('refused lines are reported by number and cause, and the rest go in', async () => {
  const merchant = await service.addMerchant();
  const nameless = { headers: { 'payment-response': base64({ success: true, network: 'base', transaction: '' }) } };
  const lines = [
    acpOrder().body,
    '',
    '{"type": ',
    '7',
    { id: 1, payload: acpOrder().body },
    nameless,
    { ...acpOrder(), context_id: 'short' },
    { padding: 'x'.repeat(2 ** 21) },
    acpOrder({ id: 'cs_2' }),
  ];
  const { code, json } = await importing(
    'webhooks',
    merchant,
    Buffer.concat([Buffer.from(linesOf(lines)), Buffer.of(0xff)]),
  );
  expect([code, json().accepted]).toEqual([1, 2]);
  expect(json().refused.map(({ line, code }) => `${line} ${code}`)).toEqual([
    '3 invalid_json',
    '4 not_an_object',
    '5 unknown_message',
    '6 no_identity',
    '7 invalid_request',
    '8 too_large',
    '10 invalid_encoding',
  ]);
  const forged = await importing('records', merchant, linesOf([{ ...toolCall('search'), timestamp: 1 }]));
  expect(forged.json().refused).toEqual([
    { line: 1, code: 'invalid_record', reason: expect.stringContaining('signature') },
  ]);
});

test.each([
  ['an array', JSON.stringify([acpOrder().body]), "jq -c '.[]'"],
  ['indented JSON', JSON.stringify(acpOrder().body, null, 2), 'jq -c .'],
  ['a file with CR line ends', linesOf([acpOrder(), acpOrder()], '\r'), 'not CR'],
  ['an empty file', '\n', 'it is empty'],
])('%s is refused whole, with the cause', async (_name, content, remedy) => {
  const { code, stderr } = await importing('webhooks', { api_key: 'unused' }, content);
  expect([code, stderr]).toEqual([1, expect.stringContaining(remedy)]);
});

test("a revocation keeps its place among the file's records", async () => {
  const merchant = await service.addMerchant();
  const context_id = newContext();
  const calls = toolChain(Array(60).fill('leaver'), { context_id });
  const records = [...calls.slice(0, 30), revocation('leaver', { context_id }), ...calls.slice(30)];
  expect((await importing('records', merchant, linesOf(records))).json().accepted).toBe(61);
  const indexes = (await merchant.submit(...records)).map(({ log_index }) => log_index);
  expect(indexes.map((index) => Math.sign(index - indexes[30]))).toEqual([
    ...Array(30).fill(-1),
    0,
    ...Array(30).fill(1),
  ]);
});

test('a 503 is sent again, and a refused token stops the import', async () => {
  const content = linesOf([acpOrder()]);
  const busy = await startLocalServer((_request, response) =>
    busy.requests.length < 3
      ? sendJson(response, { code: 'overloaded', detail: 'Busy.' }, 503)
      : sendJson(response, {}, 202),
  );
  const { json } = await importing('webhooks', { api_key: 'key' }, content, busy.url).finally(busy.close);
  expect([json().accepted, busy.requests.length]).toEqual([1, 3]);
  expect(await importing('webhooks', { api_key: 'wrong' }, content)).toMatchObject({ code: 4, stdout: '' });
});
