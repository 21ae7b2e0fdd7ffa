import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newFolder, tributary } from '../support/command.js';
import { createDatabase } from '../support/servers.js';
import { SECRETS, useService } from '../support/service.js';
import { shop } from '../support/shopping.js';

const service = useService();
const { TRIBUTARY_MASTER_KEY } = SECRETS;
let backup;

beforeAll(async () => {
  await shop(await service.addMerchant());
  await service.idle();
  backup = join(newFolder(), 'books.dump');
  expect(await tributary(['backup', backup], { env: service.env })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('master key'),
  });
});

test('restoring into a private folder needs the old master key, and a wrong one leaves nothing behind', async () => {
  const TRIBUTARY_DATA_DIR = join(newFolder(), 'data');
  const restore = (key) => tributary(['restore', backup], { env: { TRIBUTARY_DATA_DIR, TRIBUTARY_MASTER_KEY: key } });
  expect(await restore('')).toMatchObject({ code: 1, stderr: expect.stringContaining('Set TRIBUTARY_MASTER_KEY') });
  expect(await restore('11'.repeat(32))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was restored'),
  });
  expect(existsSync(TRIBUTARY_DATA_DIR)).toBe(false);

  expect((await restore(TRIBUTARY_MASTER_KEY)).code).toBe(0);
  expect(await restore('11'.repeat(32))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already has tables'),
  });
  const { json } = await tributary(['reconcile', '--json'], { env: { TRIBUTARY_DATA_DIR } });
  expect(json().counts).toMatchObject({ sales: 1, entries: 2, differences: 0 });
});

test('a backup is restored from standard input into a shared database', async () => {
  const database = await createDatabase();
  const env = { DATABASE_URL: database.url, TRIBUTARY_MASTER_KEY };
  expect((await tributary(['restore', '-'], { env, input: readFileSync(backup) })).code).toBe(0);
  expect((await tributary(['reconcile', '--json'], { env })).json().counts.sales).toBe(1);
  await database.drop();
});

test('reconcile exits 1 on a difference, and names it', async () => {
  await service.sql('update balances set booked = booked + 1');
  expect(await tributary(['reconcile'], { env: service.env })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('✗ balance'),
  });
});
