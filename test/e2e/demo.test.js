import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newFolder, startCommand, tributary } from '../support/command.js';
import { startLocalServer } from '../support/local-server.js';
import { createDatabase, query } from '../support/servers.js';
import { clientOf, request, spawnService, until } from '../support/service.js';
import { total } from '../support/shopping.js';

test('the demo settles and refunds a sale, keeps its data, and stays up on a free port', async () => {
  const cwd = newFolder();
  const [real, busy] = await Promise.all([createDatabase(), startLocalServer()]);
  const env = { DATABASE_URL: real.url, REDIS_URL: 'not even a URL', PORT: String(busy.port) };

  const first = await tributary(['demo', '--once'], { cwd, env });
  expect(first).toMatchObject({ code: 0, stderr: '' });
  expect(first.stdout).toMatch(
    /settlement\.created.*Gear Search.+7\.45 USD.*settlement\.updated.*5\.45 USD +-2\.00 USD/s,
  );
  expect(first.stdout).toMatch(/2 signers.*steps verify/s);
  expect(await query(real.url, "select from pg_tables where schemaname = 'public'")).toEqual([]);
  // `serve` will keep its secrets here, and writes this file only in a folder that it makes itself.
  expect(readFileSync(join(cwd, '.tributary/.gitignore'), 'utf8')).toBe('*\n');

  const second = startCommand(['demo'], { cwd, env });
  try {
    await until(() => second.stdout.includes('Ctrl-C') || second.child.exitCode !== null, 40_000);
    const [, url, token] = /Dashboard +(\S+)\/dashboard\n +Sign in with +(\S+)/.exec(second.stdout);
    expect((await request('GET', `${url}/dashboard`)).text).toContain('<title>Tributary');
    const operator = clientOf(url, token);
    const merchants = (await operator.get('/v1/merchants')).data;
    expect(merchants).toHaveLength(1);
    const balances = await operator.get('/v1/balances', undefined, { 'tributary-merchant': merchants[0].id });
    expect([balances.data.length, total(balances.data)]).toEqual([3, 2n * 1090n]);
  } finally {
    second.child.kill('SIGINT');
    await Promise.all([second.done, real.drop(), busy.close()]);
  }
  expect((await second.done).code).toBe(0);
}, 120_000);

test('a data folder that holds a real database gets no demo data', async () => {
  const TRIBUTARY_DATA_DIR = join(newFolder(), 'data');
  const real = await spawnService({ env: { TRIBUTARY_DATA_DIR } });
  try {
    const { json } = await tributary(['demo', '--once', '--json'], { env: { TRIBUTARY_DATA_DIR, PORT: '0' } });
    expect(json()).toMatchObject({ data_dir: join(TRIBUTARY_DATA_DIR, 'demo'), verdict: { valid: true } });
    expect((await real.admin.get('/v1/merchants')).data).toEqual([]);
  } finally {
    await real.stop();
  }
}, 120_000);
