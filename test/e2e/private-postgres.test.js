import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectPrivateDatabase, openPrivateDatabase } from '../../infra/private-postgres/index.ts';
import { ensureSecrets, readPrivateSecrets } from '../../infra/private-postgres/secrets.ts';
import { query } from '../support/servers.js';

// Owner-only, like root's home.
const parent = fs.mkdtempSync(join(tmpdir(), 'tributary-private-'));
const dataDir = join(parent, 'data');
const pidFile = join(dataDir, 'postgres/postmaster.pid');
const cleanUps = [];
let firstSecrets;

const serverPid = () => Number.parseInt(fs.readFileSync(pidFile, 'utf8'));
const expectData = async (url) => expect(await query(url, 'SELECT note FROM kept')).toEqual([{ note: 'é🙂' }]);
const refusal = (code, text) => ({ code, message: expect.stringContaining(text) });

async function open(folder = dataDir, options = {}) {
  const database = await openPrivateDatabase(folder, options);
  cleanUps.push(database.stop);
  return database;
}

async function until(condition) {
  while (!(await condition())) await sleep(20);
}

/** Runs `body` in a process group of its own that has the database open, as a terminal would. */
async function spawnOwner(body = '') {
  const script = `
    import { openPrivateDatabase } from './dist/private-postgres.js';
    import { query } from './test/support/servers.js';
    const { url, stop } = await openPrivateDatabase(process.argv[1]);
    ${body}
    console.log('open');`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script, dataDir], {
    cwd: join(import.meta.dirname, '../..'),
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  cleanUps.push(() => child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  expect(await nextLine()).toBe('open');
  return { child, nextLine, exited: once(child, 'exit') };
}

beforeAll(async () => {
  // What an interrupted first start leaves.
  fs.mkdirSync(join(dataDir, 'postgres.new/base'), { recursive: true });
  const { url, secrets, stop } = await openPrivateDatabase(dataDir);
  await query(url, `CREATE TABLE kept AS SELECT 'é🙂' AS note`);
  firstSecrets = secrets;
  await stop();
});
afterEach(async () => {
  delete process.env.TRIBUTARY_POSTGRES_BIN;
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});
afterAll(() => fs.rmSync(parent, { recursive: true }));

test('data and secrets survive a restart, on a durable server with no TCP port', async () => {
  const { url, secrets } = await open(relative('.', dataDir));
  await expectData(url);
  expect(secrets).toEqual(firstSecrets);
  expect(readPrivateSecrets(dataDir)).toEqual(firstSecrets);

  const [settings] = await query(
    url,
    `SELECT current_setting('listen_addresses') AS listen, current_setting('fsync') AS fsync,
            current_setting('data_checksums') AS checksums, pg_encoding_to_char(encoding) AS encoding, datcollate
       FROM pg_database WHERE datname = 'tributary'`,
  );
  expect(settings).toEqual({ listen: '', fsync: 'on', checksums: 'on', encoding: 'UTF8', datcollate: 'C' });
});

test('nothing is open to other users, and no folder above was opened up', async () => {
  await open();
  const paths = [parent, ...fs.readdirSync(dataDir).map((name) => join(dataDir, name))];
  expect(paths.filter((path) => fs.statSync(path).mode & 0o077)).toEqual([]);
  expect(fs.existsSync(join(dataDir, 'postgres.new'))).toBe(false);
});

test('a copy of the folder is the whole database, even at a long path with odd characters', async () => {
  const copy = join(parent, `a b, "c" 100% é ${'long'.repeat(40)}`);
  execFileSync('cp', ['-R', dataDir, copy]);
  const { url, secrets } = await open(copy);
  await expectData(url);
  expect(secrets).toEqual(firstSecrets);
});

test('a second owner is refused, while another command shares the running server', async () => {
  const { url } = await open();
  await expect(open()).rejects.toMatchObject(refusal('data_dir_in_use', dataDir));

  const guest = await connectPrivateDatabase(dataDir);
  await expectData(guest.url);
  await guest.stop();
  await expectData(url);
});

test('another command runs the server itself when none is running, but makes no database', async () => {
  const guest = await connectPrivateDatabase(dataDir);
  await expectData(guest.url);
  await guest.stop();
  expect(fs.existsSync(pidFile)).toBe(false);

  await expect(connectPrivateDatabase(join(parent, 'typo'))).rejects.toMatchObject({ code: 'database_missing' });
});

test('the server left by a killed owner is replaced', async () => {
  const { child, exited } = await spawnOwner();
  const abandoned = serverPid();
  child.kill('SIGKILL');
  await exited;

  await expectData((await open()).url);
  expect(serverPid()).not.toBe(abandoned);
});

test('a process that now has the id of a dead server is left alone', async () => {
  const { uid, gid } = fs.statSync(join(dataDir, 'postgres'));
  const bystander = spawn('sleep', ['60'], { uid, gid, cwd: '/' });
  cleanUps.push(() => bystander.kill());
  fs.writeFileSync(pidFile, `${bystander.pid}\n${dataDir}\n0\n5432\n.\n\n0 0\nready\n`);

  await expectData((await open()).url);
  expect(bystander.signalCode).toBeNull();
});

test('a server that dies is restarted at the same address, with what it had committed', async () => {
  const messages = [];
  const record = (message) => messages.push(message);
  const { url } = await open(dataDir, { log: { info: record, warn: record } });
  await query(url, 'CREATE TABLE just_before AS SELECT 1 AS n');
  process.kill(serverPid(), 'SIGKILL');

  await until(() => messages.includes('The private database is running again.'));
  expect(await query(url, 'SELECT n FROM just_before')).toEqual([{ n: 1 }]);
});

test('Ctrl-C leaves the server to the service while it drains', async () => {
  const before = 'const started = () => query(url, "SELECT pg_postmaster_start_time()::text AS at");';
  const { child, nextLine, exited } = await spawnOwner(`${before}
    const [first] = await started();
    process.once('SIGINT', async () => {
      console.log((await started())[0].at === first.at ? 'same server' : 'restarted');
      await stop();
    });`);
  process.kill(-child.pid, 'SIGINT');

  expect(await nextLine()).toBe('same server');
  expect(await exited).toEqual([0, null]);
  expect(fs.existsSync(pidFile)).toBe(false);
});

test('data of another major version is refused, naming the version to install', async () => {
  const folder = join(parent, 'other-version');
  fs.mkdirSync(join(folder, 'postgres'), { recursive: true });
  fs.writeFileSync(join(folder, 'postgres/PG_VERSION'), '99\n');
  await expect(open(folder)).rejects.toMatchObject(refusal('postgres_version_mismatch', 'needs PostgreSQL 99'));
});

test('a machine without PostgreSQL is told so', async () => {
  process.env.TRIBUTARY_POSTGRES_BIN = parent;
  await expect(open(join(parent, 'new'))).rejects.toMatchObject(refusal('postgres_missing', 'PostgreSQL 13 or newer'));
});

// Needs a small disk of its own, which only root can mount. The mount goes when its namespace does.
const canMount = spawnSync('unshare', ['--mount', 'mount', '-t', 'tmpfs', 'tmpfs', parent]).status === 0;
(canMount ? test : test.skip)('a full disk is named, and the data is there once space is freed', () => {
  const disk = fs.mkdtempSync(join(parent, 'disk-'));
  const script = `
    import { execSync } from 'node:child_process';
    import { openPrivateDatabase } from './dist/private-postgres.js';
    import { query } from './test/support/servers.js';
    const attempt = (folder) => openPrivateDatabase(process.env.DISK + folder).catch((error) => console.log(error.code));
    execSync('mount -t tmpfs -o size=96m tmpfs "$DISK" && cp -R "$DATA" "$DISK/old"');
    execSync('cat /dev/zero >"$DISK/filler" 2>/dev/null; true');
    await attempt('/old');
    await attempt('/new');
    execSync('rm "$DISK/filler"');
    const { url, stop } = await attempt('/old');
    console.log((await query(url, 'SELECT note FROM kept'))[0].note);
    await stop();`;
  const output = execFileSync('unshare', ['--mount', process.execPath, '--input-type=module', '-e', script], {
    cwd: join(import.meta.dirname, '../..'),
    env: { ...process.env, DISK: disk, DATA: dataDir },
    encoding: 'utf8',
  });
  expect(output).toBe('disk_full\ndisk_full\né🙂\n');
});

describe('secrets', () => {
  const masterKey = 'ab'.repeat(32);

  test('a database whose secrets file is gone gets no new key', async () => {
    const file = join(dataDir, 'secrets.json');
    fs.renameSync(file, `${file}.moved`);
    cleanUps.push(() => fs.renameSync(`${file}.moved`, file));

    await expect(open()).rejects.toMatchObject(refusal('secrets_missing', 'TRIBUTARY_MASTER_KEY'));
    expect(fs.existsSync(file)).toBe(false);
    await expectData((await open(dataDir, { secrets: firstSecrets })).url);
  });

  test('one that was given is used but never stored', () => {
    const folder = fs.mkdtempSync(join(parent, 'secrets-'));
    const secrets = ensureSecrets(folder, { masterKey }, false);
    expect(secrets.masterKey).toBe(masterKey);
    expect(readPrivateSecrets(folder)).toEqual({ adminToken: secrets.adminToken });
    expect(() => ensureSecrets(folder, {}, true)).toThrow('no master key');
  });

  test.each(['', 'null', `{"masterKey": "${masterKey}`, '{"masterKey": "short"}'])('%j is damaged', (content) => {
    const folder = fs.mkdtempSync(join(parent, 'secrets-'));
    fs.writeFileSync(join(folder, 'secrets.json'), content);
    expect(() => ensureSecrets(folder, {}, false)).toThrow(/is damaged\. Restore it from a copy\.$/);
  });
});
