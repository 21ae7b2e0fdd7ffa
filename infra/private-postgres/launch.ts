import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { closeSync, lchownSync, openSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { TributaryError } from '../../shared/errors.ts';

const KEPT_LINES = 12;

export const isRoot = (): boolean => process.geteuid?.() === 0;

interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  /** PostgreSQL's own data folder. */
  readonly folder: string;
  /** Inherited by the program and all its children, so that it stays locked while any of them lives. */
  readonly lock: number;
  /** Who runs the program when we are root, whom PostgreSQL refuses. */
  readonly uid: number;
  readonly input?: string;
  readonly onLine?: (line: string) => void;
}

export interface Launched {
  readonly child: ChildProcess;
  /** Settles when the program and its children have ended. `output` is the last they printed. */
  readonly ended: Promise<{ ok: boolean; output: string }>;
}

/** Changes the folder itself last, so its owner shows whether an earlier attempt finished. */
export function handOver(folder: string, uid: number): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) handOver(join(folder, entry.name), uid);
    else lchownSync(join(folder, entry.name), uid, uid);
  }
  lchownSync(folder, uid, uid);
}

function unprivileged(program: string, uid: number): { command: [string, ...string[]]; uid?: number; gid?: number } {
  const works = (command: string, args: string[], ids = {}) =>
    spawnSync(command, [...args, '--version'], { ...ids, cwd: '/' }).status === 0;
  if (works(program, [], { uid, gid: uid })) return { command: [program], uid, gid: uid };

  // The programs are themselves under root's home. Keep the one capability that lets them be read there.
  const setpriv = [
    ...[`--reuid=${uid}`, `--regid=${uid}`, '--clear-groups', '--no-new-privs', '--securebits=+no_setuid_fixup'],
    ...['--inh-caps=-all,+dac_read_search', '--ambient-caps=+dac_read_search', program],
  ];
  if (works('setpriv', setpriv)) return { command: ['setpriv', ...setpriv] };
  throw new TributaryError(
    'postgres_needs_user',
    `PostgreSQL refuses to run as root, and no other user can run ${program}. ` +
      'Run Tributary as an ordinary user, install PostgreSQL for all users, or set DATABASE_URL.',
  );
}

/** Starts one of PostgreSQL's programs on a data folder. */
export function launch({ program, args, folder, lock, uid, input, onLine }: Launch): Launched {
  const { command, ...ids } = isRoot() ? unprivileged(program, uid) : { command: [program] as const };
  const [file, ...prefix] = command;
  const folderFd = openSync(folder, 'r');
  const child = spawn(file, [...prefix, ...args], {
    ...ids,
    cwd: '/',
    env: {
      PATH: process.env.PATH,
      LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH,
      LC_ALL: 'C',
      TZ: 'UTC',
      // Through an inherited descriptor the other user reaches this one folder without passing those above it.
      PGDATA: isRoot() ? '/proc/self/fd/3' : folder,
    },
    stdio: ['pipe', 'ignore', 'pipe', folderFd, lock],
    // Its own session keeps a terminal's Ctrl-C from stopping the server before the service has drained.
    detached: true,
  });
  closeSync(folderFd);

  const lines: string[] = [];
  child.on('error', (error) => lines.push(error.message));
  // A program that exits before reading its input explains itself on stderr.
  child.stdin?.on('error', () => {}).end(input);
  if (child.stderr) {
    createInterface(child.stderr).on('line', (line) => {
      if (lines.push(line) > KEPT_LINES) lines.shift();
      onLine?.(line);
    });
  }
  const ended: Launched['ended'] = new Promise((resolve) => {
    child.once('close', (status, signal) => {
      const output = lines.join('\n') || `${basename(program)} ended with ${signal ?? status}`;
      resolve({ ok: status === 0, output });
    });
  });
  return { child, ended };
}
