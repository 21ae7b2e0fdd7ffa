// Only the public schema is saved: BullMQ's schema holds nothing that the sweeper cannot queue again.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { type ConnectionOptions, rootCertificates } from 'node:tls';
import pg from 'pg';
import { messageOf, TributaryError } from '../shared/errors.ts';
import { findPostgresPrograms, howToInstall, type Installed } from './private-postgres/programs.ts';
import { syncFolder } from './private-postgres/sync-folder.ts';

const CONNECT_TIMEOUT_SECONDS = 10;

/** What pg_restore says, and what it means. */
const RESTORE_FAILURES = [
  ['did not find magic string', 'it is not a Tributary backup. If it was compressed, unpack it first.'],
  ['could not read from input file: end of file', 'the file was cut short. Nothing was changed.'],
  ['unrecognized configuration parameter', 'the server is older than pg_restore. Restore to a server at least as new.'],
] as const;

async function inspect(url: string): Promise<{ major: number; hasTables: boolean }> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_TIMEOUT_SECONDS * 1000 });
  await client.connect();
  try {
    const { rows } = await client.query<{ major: number; hasTables: boolean }>(
      `SELECT current_setting('server_version_num')::int / 10000 AS major,
              EXISTS (SELECT FROM pg_tables WHERE schemaname = 'public') AS "hasTables"`,
    );
    return rows[0]!;
  } finally {
    await client.end();
  }
}

/** Nearest to the server's version first, because a newer program writes statements that an older server refuses. */
function programsFor(name: string, major: number): [Installed, ...Installed[]] {
  const installed = findPostgresPrograms(name);
  const [nearest, ...newer] = installed.filter((program) => program.major >= major).reverse();
  if (nearest) return [nearest, ...newer];
  const found = installed[0] ? `only version ${installed[0].major}` : 'none';
  throw new TributaryError(
    installed[0] ? 'backup_program_too_old' : 'backup_program_missing',
    `This database needs ${name} ${major} or newer, and ${found} was found. ${howToInstall('postgresql-client', major)}`,
  );
}

/** pg and libpq read `sslmode` differently, and trust different authorities. This asks libpq for what pg does. */
async function tlsEnvironment(ssl: boolean | ConnectionOptions, scratch: string): Promise<NodeJS.ProcessEnv> {
  if (!ssl) return { PGSSLMODE: 'disable' };
  const { ca, cert, key, rejectUnauthorized, checkServerIdentity } = ssl === true ? ({} as ConnectionOptions) : ssl;
  const save = async (name: string, pem: unknown) => {
    if (typeof pem !== 'string') return undefined;
    await writeFile(join(scratch, name), pem, { mode: 0o600 });
    return join(scratch, name);
  };
  const identity = { PGSSLCERT: await save('cert', cert), PGSSLKEY: await save('key', key) };
  if (rejectUnauthorized === false) return { ...identity, PGSSLMODE: 'require' };

  const extra = process.env.NODE_EXTRA_CA_CERTS ? await readFile(process.env.NODE_EXTRA_CA_CERTS, 'utf8') : '';
  return {
    ...identity,
    PGSSLMODE: checkServerIdentity ? 'verify-ca' : 'verify-full',
    PGSSLROOTCERT: await save('ca', ca ?? [...rootCertificates, extra].join('\n')),
  };
}

/** The connection goes in the environment, since any local user can read a command line. */
async function run(program: Installed, args: string[], url: string): Promise<void> {
  const { host, port, user, password, database, ssl } = new pg.Client(url);
  const scratch = await mkdtemp(join(tmpdir(), 'tributary-'));
  try {
    const env = {
      ...process.env,
      ...(await tlsEnvironment(ssl, scratch)),
      PGHOST: host,
      PGPORT: String(port),
      PGUSER: user,
      PGPASSWORD: password ?? undefined,
      PGDATABASE: database,
      PGCONNECT_TIMEOUT: String(CONNECT_TIMEOUT_SECONDS),
      // pg ignores these two, and they would send libpq to another server.
      PGSERVICE: undefined,
      PGHOSTADDR: undefined,
      LC_ALL: 'C',
    };
    const child = spawn(program.path, ['--no-password', ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
    const [errors] = await Promise.all([text(child.stderr), once(child, 'close')]);
    if (child.exitCode !== 0) throw new Error(errors.trim() || `${program.path} was ended by ${child.signalCode}`);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Saves one consistent snapshot while the service runs. An earlier `file` is replaced only by a complete one. */
export async function backupDatabase(url: string, file: string): Promise<void> {
  const draft = `${file}.${randomBytes(4).toString('hex')}.partial`;
  try {
    const existing = await stat(file).catch(() => undefined);
    if (existing && !existing.isFile()) throw new Error('it is not a regular file. Name the file to write.');
    const [program] = programsFor('pg_dump', (await inspect(url)).major);
    // pg_dump keeps the mode of a file that exists, and flushes it to disk before it exits.
    await writeFile(draft, '', { flag: 'wx', mode: 0o600 });
    try {
      await run(
        program,
        ['--format=custom', '--schema=public', '--no-owner', '--no-privileges', `--file=${draft}`],
        url,
      );
      await rename(draft, file);
      syncFolder(dirname(file));
    } finally {
      await rm(draft, { force: true });
    }
  } catch (cause) {
    if (cause instanceof TributaryError) throw cause;
    throw new TributaryError('backup_failed', `Cannot back up to ${file}: ${messageOf(cause)}`, { cause });
  }
}

async function firstThatReads(programs: Installed[], file: string, url: string): Promise<Installed> {
  for (const program of programs) {
    try {
      await run(program, ['--format=custom', '--list', file], url);
      return program;
    } catch (error) {
      if (!messageOf(error).includes('unsupported version')) throw error;
    }
  }
  throw new TributaryError(
    'backup_program_too_old',
    `${file} was written by a newer PostgreSQL, and needs pg_restore of that version. ${howToInstall('postgresql-client')}`,
  );
}

/** Loads a backup into a database that has no tables, wholly or not at all. */
export async function restoreDatabase(url: string, file: string): Promise<void> {
  try {
    const { major, hasTables } = await inspect(url);
    if (hasTables) {
      throw new TributaryError(
        'database_not_empty',
        'This database already has tables, and nothing was changed. Restore into a new, empty database.',
      );
    }
    const program = await firstThatReads(programsFor('pg_restore', major), resolve(file), url);
    // An empty --dbname means "connect, as the environment says". Naming the schema skips creating it.
    const args = ['--dbname=', '--schema=public', '--single-transaction', '--no-owner', '--no-privileges'];
    await run(program, [...args, resolve(file)], url);
  } catch (cause) {
    if (cause instanceof TributaryError) throw cause;
    const reason = RESTORE_FAILURES.find(([symptom]) => messageOf(cause).includes(symptom))?.[1] ?? messageOf(cause);
    throw new TributaryError('restore_failed', `Cannot restore ${file}: ${reason}`, { cause });
  }
}
