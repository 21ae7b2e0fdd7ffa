import { execFileSync } from 'node:child_process';
import { accessSync, constants, existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { TributaryError } from '../../shared/errors.ts';

/** The oldest major version that BullMQ's Postgres backend runs on. */
const MINIMUM_MAJOR = 13;

/** Where Debian, Red Hat, Alpine, Homebrew and Postgres.app keep each version, away from the PATH. */
const VERSIONED_FOLDERS = [
  { parent: '/usr/lib/postgresql', name: /^\d+$/, bin: 'bin' },
  { parent: '/usr', name: /^pgsql-\d+$/, bin: 'bin' },
  { parent: '/usr/libexec', name: /^postgresql\d+$/, bin: '' },
  { parent: '/opt/homebrew/opt', name: /^postgresql(@\d+)?$/, bin: 'bin' },
  { parent: '/usr/local/opt', name: /^postgresql(@\d+)?$/, bin: 'bin' },
  { parent: '/home/linuxbrew/.linuxbrew/opt', name: /^postgresql(@\d+)?$/, bin: 'bin' },
  { parent: '/Applications/Postgres.app/Contents/Versions', name: /^\d+$/, bin: 'bin' },
];

export interface Installed {
  readonly path: string;
  readonly major: number;
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The PATH, then the programs that the set-up script put in this checkout. */
function searchPath(): string[] {
  // This file runs from the sources and from the bundle, at different depths below the package.
  let root = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(root, 'package.json')) && root !== dirname(root)) root = dirname(root);
  return [...(process.env.PATH ?? '').split(delimiter).filter(Boolean), join(root, '.tools/bin')];
}

function postgresFolders(): string[] {
  if (process.env.TRIBUTARY_POSTGRES_BIN) return [process.env.TRIBUTARY_POSTGRES_BIN];
  const versioned = VERSIONED_FOLDERS.flatMap(({ parent, name, bin }) =>
    namesIn(parent)
      .filter((entry) => name.test(entry))
      .map((entry) => join(parent, entry, bin)),
  );
  return [...versioned, ...searchPath()];
}

function majorOf(path: string): number {
  try {
    const banner = execFileSync(path, ['--version'], { encoding: 'utf8', stdio: 'pipe', cwd: '/' });
    return Number(/\(PostgreSQL\) (\d+)/.exec(banner)?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/** Every working copy of one of PostgreSQL's programs, newest first. */
export function findPostgresPrograms(name: string): Installed[] {
  const paths = postgresFolders()
    .map((folder) => resolve(folder, name))
    .filter(isProgram);
  return [...new Set(paths.map((path) => realpathSync(path)))]
    .map((path) => ({ path, major: majorOf(path) }))
    .filter(({ major }) => major > 0)
    .sort((a, b) => b.major - a.major);
}

export function howToInstall(aptPackage: string, major?: number): string {
  const chosen = process.env.TRIBUTARY_POSTGRES_BIN;
  if (chosen) return `Only TRIBUTARY_POSTGRES_BIN (${chosen}) was searched: correct or unset it.`;
  const [apt, brew] = major ? [`${aptPackage}-${major}`, `postgresql@${major}`] : [aptPackage, 'postgresql'];
  return `Install it ("apt install ${apt}" or "brew install ${brew}"), or set TRIBUTARY_POSTGRES_BIN to its folder.`;
}

/** The folder holding `postgres` and `initdb`: of the version that made the data, or else the newest. */
export function findServerFolder(madeBy?: { major: number; dataDir: string }): string {
  const servers = findPostgresPrograms('postgres').filter(({ path }) => isProgram(join(dirname(path), 'initdb')));
  const server = servers.find(({ major }) => (madeBy ? major === madeBy.major : major >= MINIMUM_MAJOR));
  if (server) return dirname(server.path);

  const found = servers.length ? `only version ${[...new Set(servers.map(({ major }) => major))].join(', ')}` : 'none';
  if (madeBy) {
    throw new TributaryError(
      'postgres_version_mismatch',
      `The database in ${madeBy.dataDir} needs PostgreSQL ${madeBy.major}, and ${found} was found. ` +
        `${howToInstall('postgresql', madeBy.major)} The data is untouched; backup and restore move it to a newer version.`,
    );
  }
  throw new TributaryError(
    'postgres_missing',
    `PostgreSQL ${MINIMUM_MAJOR} or newer is needed, and ${found} was found. ` +
      `${howToInstall('postgresql')} To use a server that is already running, set DATABASE_URL.`,
  );
}
