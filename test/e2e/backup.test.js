import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { backupDatabase, restoreDatabase } from '../../infra/backup.ts';
import { createDatabase, query } from '../support/servers.js';

const TABLES = `SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('public', 'bullmq')`;
const folder = mkdtempSync(join(tmpdir(), 'tributary-backup-'));
const file = join(folder, 'my backup.dump');
let source;
let target;

beforeAll(async () => {
  source = await createDatabase();
  await query(
    source.url,
    `CREATE TABLE ledger (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, amount numeric, note text, body bytea);
     INSERT INTO ledger (amount, note, body) SELECT 10::numeric ^ 30 + n, 'é🙂' || n, sha256(n::text::bytea)
       FROM generate_series(1, 2000) n;
     CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'append-only'; END $$;
     CREATE TRIGGER append_only BEFORE DELETE ON ledger EXECUTE FUNCTION refuse();
     GRANT SELECT ON ledger TO pg_monitor;
     CREATE SCHEMA bullmq;
     CREATE TABLE bullmq.job ()`,
  );
  await backupDatabase(source.url, file);
});
beforeEach(async () => {
  target = await createDatabase();
});
afterEach(() => {
  delete process.env.TRIBUTARY_POSTGRES_BIN;
  return target.drop();
});
afterAll(() => {
  rmSync(folder, { recursive: true });
  return source.drop();
});

/** Makes a script the only pg_dump on the machine. */
function standInForPgDump(version, body) {
  const bin = mkdtempSync(join(folder, 'bin-'));
  const script = `#!/bin/sh\n[ "$1" = --version ] && exec echo 'pg_dump (PostgreSQL) ${version}'\n${body}`;
  writeFileSync(join(bin, 'pg_dump'), script, { mode: 0o755 });
  process.env.TRIBUTARY_POSTGRES_BIN = bin;
}

test('a restored database has the rows, sequences and triggers, but no queue and no grants', async () => {
  await restoreDatabase(target.url, file);

  const rows = 'SELECT * FROM ledger ORDER BY id';
  expect(await query(target.url, rows)).toEqual(await query(source.url, rows));
  expect(await query(target.url, 'INSERT INTO ledger DEFAULT VALUES RETURNING id')).toEqual([{ id: '2001' }]);
  await expect(query(target.url, 'DELETE FROM ledger')).rejects.toThrow('append-only');
  expect(await query(target.url, TABLES)).toEqual([{ schemaname: 'public', tablename: 'ledger' }]);
  expect(await query(target.url, `SELECT relacl FROM pg_class WHERE relname = 'ledger'`)).toEqual([{ relacl: null }]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('a database that has tables is refused', async () => {
  await query(target.url, 'CREATE TABLE other ()');
  await expect(restoreDatabase(target.url, file)).rejects.toMatchObject({ code: 'database_not_empty' });
});

test.each([
  ['cut short', (bytes) => bytes.subarray(0, -2000), /cut short/],
  ['that is empty', () => '', /cut short/],
  ['of another kind', () => 'order,amount\n'.repeat(100), /not a Tributary backup/],
])('a file %s restores nothing', async (_, damage, reason) => {
  const damaged = join(folder, 'damaged.dump');
  writeFileSync(damaged, damage(readFileSync(file)));
  await expect(restoreDatabase(target.url, damaged)).rejects.toThrow(reason);
  expect(await query(target.url, TABLES)).toEqual([]);
});

test('a backup that fails leaves the earlier one, and its password was on no command line', async () => {
  const before = readFileSync(file);
  const writeHalf = 'for last; do :; done; echo half >"${last#--file=}"';
  standInForPgDump('99.0', `${writeHalf}; echo "arguments: $*; password: $PGPASSWORD" >&2; exit 1`);

  const error = await backupDatabase(source.url.replace('@', ':p%40ss@'), file).catch((thrown) => thrown);
  expect(error.code).toBe('backup_failed');
  expect(error.message).toMatch(/arguments: --.+; password: p@ss$/);
  expect(error.message).not.toMatch(/p(@|%40)ss.*; password/);
  expect(readFileSync(file).equals(before)).toBe(true);
  expect(readdirSync(folder).filter((name) => name.endsWith('.partial'))).toEqual([]);
});

test('a folder is not replaced by a backup', async () => {
  mkdirSync(join(folder, 'backups'));
  await expect(backupDatabase(source.url, join(folder, 'backups'))).rejects.toThrow('not a regular file');
});

test('a program that is too old or missing is named', async () => {
  standInForPgDump('12.4', 'exit 1');
  await expect(backupDatabase(source.url, file)).rejects.toThrow(/pg_dump \d+ or newer, and only version 12/);
  await expect(restoreDatabase(target.url, file)).rejects.toMatchObject({ code: 'backup_program_missing' });
});
