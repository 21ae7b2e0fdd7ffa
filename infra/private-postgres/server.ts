import { chmodSync, closeSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TributaryError } from '../../shared/errors.ts';
import { clusterFolder } from './cluster.ts';
import { handOver, isRoot, launch, type Launched } from './launch.ts';
import { tryLock } from './lock.ts';
import { addressOf, PORT, SOCKET_NAME } from './socket.ts';

export const POLL_MS = 25;
export const PATIENCE_MS = 60_000;
const LONGEST_RESTART_PAUSE_MS = 5_000;
const STOP_DEADLINE_MS = 20_000;

/** Runs the server for root. It lies in a range that systems give to no account, so no one else can look inside. */
const SERVER_UID = 60842;

const SETTINGS = {
  listen_addresses: '',
  // Relative to the data folder, so the length of that folder's path does not matter.
  unix_socket_directories: '.',
  unix_socket_permissions: '0700',
  port: PORT,
  fsync: 'on',
  synchronous_commit: 'on',
  full_page_writes: 'on',
  shared_buffers: '256MB',
  max_wal_size: '2GB',
  checkpoint_timeout: '15min',
  checkpoint_completion_target: 0.9,
  // Queue tables turn over in seconds.
  autovacuum_naptime: '10s',
  autovacuum_vacuum_cost_limit: 1000,
  random_page_cost: 1.1,
  jit: 'off',
  // A failed statement is reported to its client; logging it too would copy buyers' data.
  log_min_messages: 'log',
  log_min_error_statement: 'panic',
  log_checkpoints: 'off',
  log_line_prefix: '',
};

export interface Log {
  info(message: string): void;
  warn(message: string): void;
}

export interface ServerOptions {
  readonly dataDir: string;
  readonly bin: string;
  readonly log?: Log;
  readonly settings?: Readonly<Record<string, string | number>>;
}

/** What the server last wrote about itself. It may have died since. */
export function readPidFile(folder: string): { pid: number; ready: boolean } | undefined {
  try {
    const lines = readFileSync(join(folder, 'postmaster.pid'), 'utf8').split('\n');
    return { pid: Number(lines[0]), ready: lines[7]?.trim() === 'ready' };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

async function stopAbandonedServer(folder: string): Promise<boolean> {
  const pid = readPidFile(folder)?.pid;
  if (!pid || pid < 0) return false;
  const address = addressOf(folder);
  try {
    // Only a live server answers, which shows that the id has not passed to another process.
    return (await address.answers()) && process.kill(pid, 'SIGINT');
  } finally {
    address.release();
  }
}

/** Runs `start` with the lock that PostgreSQL's processes inherit, once all those of an earlier start have gone. */
export async function withServerLock<T>(dataDir: string, start: (lock: number) => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  let stopping = false;
  let lock: number | undefined;
  while ((lock = tryLock(join(dataDir, 'postgres.lock'))) === undefined) {
    if (Date.now() > deadline) {
      throw new TributaryError(
        'data_dir_in_use',
        `PostgreSQL processes from an earlier start still use ${dataDir}. End them, then start again.`,
      );
    }
    stopping ||= await stopAbandonedServer(clusterFolder(dataDir));
    await sleep(POLL_MS * 4);
  }
  try {
    return await start(lock);
  } finally {
    closeSync(lock);
  }
}

function launchServer({ dataDir, bin, log, settings }: ServerOptions, lock: number): Launched {
  const folder = clusterFolder(dataDir);
  // The lock shows that these are stale. PostgreSQL would believe them if their process id were in use again.
  for (const name of ['postmaster.pid', `${SOCKET_NAME}.lock`]) rmSync(join(folder, name), { force: true });
  // A copy of the folder may have lost its owner and its mode.
  chmodSync(folder, 0o700);
  if (isRoot() && statSync(folder).uid === 0) handOver(folder, SERVER_UID);

  return launch({
    program: join(bin, 'postgres'),
    args: Object.entries({ ...SETTINGS, ...settings }).flatMap(([name, value]) => ['-c', `${name}=${value}`]),
    folder,
    lock,
    uid: statSync(folder).uid,
    onLine: (line) => {
      if (/^PANIC|terminated by signal|No space left/.test(line)) log?.warn(`PostgreSQL: ${line}`);
    },
  });
}

/** Recovery after a crash takes as long as it takes, so this ends only when the server is ready or gone. */
async function untilReady({ child, ended }: Launched, dataDir: string): Promise<void> {
  while (child.exitCode === null && child.signalCode === null) {
    if (readPidFile(clusterFolder(dataDir))?.ready) return;
    await sleep(POLL_MS);
  }
  throw new TributaryError('postgres_failed', `PostgreSQL could not start in ${dataDir}:\n${(await ended).output}`);
}

/** Starts the server and keeps it running. Resolves, once it takes connections, to the function that stops it. */
export async function superviseServer(options: ServerOptions): Promise<() => Promise<void>> {
  const { dataDir, log } = options;
  const stopped = new AbortController();
  let server: Launched | undefined;
  // SIGINT is PostgreSQL's fast shutdown: it ends sessions and writes a checkpoint.
  const interrupt = () => server?.child.kill('SIGINT');

  async function start() {
    await withServerLock(dataDir, (lock) => {
      if (!stopped.signal.aborted) server = launchServer(options, lock);
    });
    if (server) await untilReady(server, dataDir);
  }

  async function keepRunning() {
    for (let failures = 0; ;) {
      const end = await server?.ended;
      if (stopped.signal.aborted) return;
      if (failures === 0) log?.warn(`The private database stopped and is being restarted:\n${end?.output}`);
      try {
        await sleep(Math.min(100 * 2 ** failures, LONGEST_RESTART_PAUSE_MS), null, { signal: stopped.signal });
        await start();
        failures = 0;
        log?.info('The private database is running again.');
      } catch (error) {
        failures += 1;
        if (!stopped.signal.aborted) log?.warn(messageOf(error));
      }
    }
  }

  process.on('exit', interrupt);
  try {
    await start();
  } catch (error) {
    interrupt();
    process.off('exit', interrupt);
    throw error;
  }
  const running = keepRunning();

  return async () => {
    stopped.abort();
    interrupt();
    // SIGQUIT skips the checkpoint. Nothing committed is lost: the next start replays the write-ahead log.
    const impatience = setTimeout(() => server?.child.kill('SIGQUIT'), STOP_DEADLINE_MS);
    await running;
    clearTimeout(impatience);
    process.off('exit', interrupt);
  };
}
