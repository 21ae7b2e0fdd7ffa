import { acpOrder } from '../support/rail-messages.js';
import { createDatabase } from '../support/servers.js';
import { request, spawnService, startService, until, useService } from '../support/service.js';
import { newContext, shop } from '../support/shopping.js';

async function metricsOf({ admin }) {
  const lines = (await admin.get('/metrics')).split('\n').filter((line) => line && !line.startsWith('#'));
  return Object.fromEntries(lines.map((line) => line.split(/ (?=\S+$)/)).map(([name, value]) => [name, Number(value)]));
}
const healthOf = async ({ url }) => (await request('GET', `${url}/healthz`)).body;

describe('one process', () => {
  const service = useService();
  const lineFor = ({ headers }) =>
    until(() => service.logs.find((line) => line.request_id === headers.get('request-id')));

  test('metrics count requests and the work of each stage', async () => {
    const merchant = await service.addMerchant();
    await shop(merchant);
    await merchant.call('GET', '/v1/settlements/none');
    await until(async () => (await metricsOf(service))['tributary_stage_items_total{stage="detect"}'] > 0);
    expect(await metricsOf(service)).toMatchObject({
      'tributary_requests_total{method="POST",route="/log/{token}/v1/entries",status="200"}': 2,
      'tributary_requests_total{method="GET",route="/v1/settlements/{id}",status="404"}': 1,
      'tributary_stage_items_total{stage="detect"}': 1,
      'tributary_stage_failures_total{stage="detect"}': 0,
      tributary_database_up: 1,
      tributary_workers: 1,
      process_resident_memory_bytes: expect.any(Number),
    });
  });

  test('a refusal or failure is logged under its Request-Id, and a success is not logged', async () => {
    const merchant = await service.addMerchant();
    const before = service.logs.length;
    expect((await merchant.call('GET', '/v1/sales')).headers.get('request-id')).toMatch(/^req_/);
    expect((await merchant.webhook(acpOrder().body)).status).toBe(200);
    const unknown = await lineFor(await merchant.call('GET', '/v1/sales/cs_none'));
    expect(service.logs.slice(before)).toEqual([unknown]);
    const about = { merchant_id: merchant.id, order_key: 'cs_none', status: 404, code: 'not_found' };
    expect(unknown).toMatchObject({ level: 'warn', route: 'GET /v1/sales/{order_key}', ...about });

    const unsigned = await request('POST', merchant.webhook_url, { body: {} });
    expect(await lineFor(unsigned)).toMatchObject({ merchant_id: merchant.id, status: 401 });
    expect(await lineFor(await merchant.call('GET', '/nowhere'))).toMatchObject({ status: 404, code: 'not_found' });
    expect(await lineFor(await merchant.call('GET', '/v1/sales/%zz'))).toMatchObject({ code: 'invalid_url' });

    await service.sql(`alter table tokens add constraint broken check (label <> 'fails')`);
    const failed = await lineFor(await merchant.call('POST', '/v1/tokens', { scope: 'agent', label: 'fails' }));
    expect(failed).toMatchObject({ level: 'error', status: 500, err: { message: expect.stringContaining('broken') } });
  });

  test('a flood of refusals writes few lines, which say how many were left out', async () => {
    const before = service.logs.length;
    const refuse = () => request('GET', `${service.url}/v1/sales`);
    let sent = 0;
    while (!service.logs.slice(before).some(({ unlogged }) => unlogged > 0)) {
      sent += (await Promise.all(Array.from({ length: 100 }, refuse))).length;
    }
    expect(service.logs.length - before).toBeLessThan(sent);
  });
});

test('health notices missing, dead and stuck workers, while the api stays ready', async () => {
  const api = await startService({ role: 'api' });
  const merchant = await api.addMerchant();
  for (const order_key of ['a', 'b']) await merchant.post('/v1/links', { order_key, context_id: newContext() });
  await api.sql(`update due set due_at = now() - interval '10 min'`);
  expect(await healthOf(api)).toMatchObject({ status: 503, code: 'no_workers' });
  const waiting = await metricsOf(api);
  expect(waiting['tributary_stage_backlog{stage="detect"}']).toBe(2);
  expect(waiting['tributary_stage_oldest_due_seconds{stage="detect"}']).toBeGreaterThanOrEqual(600);
  expect(waiting['tributary_stage_oldest_due_seconds{stage="settle"}']).toBe(0);

  const worker = await spawnService({ role: 'worker', env: api.env });
  await api.idle();
  expect(await healthOf(worker)).toEqual({ healthy: true, workers: 1 });
  expect((await metricsOf(worker))['tributary_stage_backlog{stage="detect"}']).toBe(0);
  expect((await worker.admin.call('GET', '/v1/merchants')).status).toBe(404);
  await api.sql(`insert into due (stage, merchant_id, key) values ('detect', '${merchant.id}', 'no message id')`);
  await until(async () => (await metricsOf(api))['tributary_stage_failures_total{stage="detect"}'] > 0);
  expect((await metricsOf(api))['tributary_stage_failing{stage="detect"}']).toBe(1);

  await worker.stop('SIGKILL');
  await api.sql(`update due set due_at = now() - interval '10 min'`);
  expect(await healthOf(api)).toMatchObject({ code: 'work_overdue', detail: expect.stringContaining('detect') });
  await api.sql(`update heartbeats set seen_at = seen_at - interval '30 s'`);
  expect((await healthOf(api)).code).toBe('no_workers');
  expect((await request('GET', `${api.url}/readyz`)).status).toBe(200);
  await api.close();
});

test('several processes start at once on an empty database', async () => {
  const database = await createDatabase();
  const env = { DATABASE_URL: database.url };
  const all = await Promise.all(['api', 'worker', 'all', 'worker'].map((role) => spawnService({ role, env })));
  await shop(await all[0].addMerchant());
  expect(await healthOf(all[2])).toEqual({ healthy: true, workers: 3 });
  expect(all.flatMap(({ logs }) => logs).filter(({ level }) => level === 'error')).toEqual([]);
  expect(await Promise.all(all.map(({ stop }) => stop()))).toEqual([0, 0, 0, 0]);
  await database.drop();
});
