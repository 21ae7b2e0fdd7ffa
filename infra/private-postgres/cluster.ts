import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TributaryError } from '../../shared/errors.ts';
import { handOver, isRoot, launch } from './launch.ts';
import { syncFolder } from './sync-folder.ts';

/** The name of the database and of the role that owns it. */
export const NAME = 'tributary';

/** `initdb` insists on a user that has a name. It only ever sees the empty database. */
const NOBODY = 65534;

export const clusterFolder = (dataDir: string): string => join(dataDir, 'postgres');

/** The major version that made the database, or undefined if there is none yet. */
export function clusterMajor(dataDir: string): number | undefined {
  const folder = clusterFolder(dataDir);
  if (!existsSync(folder)) return undefined;
  const file = join(folder, 'PG_VERSION');
  try {
    const major = Number.parseInt(readFileSync(file, 'utf8'));
    if (major > 0) return major;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
  throw new TributaryError('database_damaged', `${file} is missing or damaged. Restore ${dataDir} from a copy.`);
}

/** Builds the database beside its place and then renames it, so an interrupted attempt is never mistaken for data. */
export async function createCluster(dataDir: string, bin: string, lock: number): Promise<void> {
  const folder = join(dataDir, 'postgres.new');
  const run = async (name: string, args: string[], input?: string) => {
    const { ok, output } = await launch({ program: join(bin, name), args, folder, lock, uid: NOBODY, input }).ended;
    if (!ok)
      throw new TributaryError('postgres_failed', `PostgreSQL could not make a database in ${dataDir}:\n${output}`);
  };

  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { mode: 0o700 });
  try {
    if (isRoot()) handOver(folder, NOBODY);
    // The only way in is a socket inside this owner-only folder, so reaching it is proof enough.
    const access = [`--username=${NAME}`, '--auth-local=trust', '--auth-host=reject'];
    await run('initdb', [...access, '--encoding=UTF8', '--locale=C', '--data-checksums', '--no-clean']);
    await run('postgres', ['--single', '-c', 'exit_on_error=on', 'postgres'], `CREATE DATABASE ${NAME}\n`);
    if (isRoot()) handOver(folder, 0);
    renameSync(folder, clusterFolder(dataDir));
    syncFolder(dataDir);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
