import { closeSync, mkdtempSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { NAME } from './cluster.ts';

export const PORT = 5432;
export const SOCKET_NAME = `.s.PGSQL.${PORT}`;

/** macOS allows 103 bytes, Linux 107. */
const LONGEST_SOCKET_PATH = 103;

interface Address {
  readonly url: string;
  /** Whether a server is listening, ready or not. */
  answers(): Promise<boolean>;
  release(): void;
}

/** A name for the folder that fits a socket address, and that no client takes for a list of hosts or an escape. */
function shortName(folder: string): { host: string; release: () => void } {
  if (/^[\w./-]+$/.test(folder) && join(folder, SOCKET_NAME).length <= LONGEST_SOCKET_PATH) {
    return { host: folder, release: () => {} };
  }
  if (process.platform === 'linux') {
    const fd = openSync(folder, 'r');
    return { host: `/proc/${process.pid}/fd/${fd}`, release: () => closeSync(fd) };
  }
  const parent = mkdtempSync(join(tmpdir(), 'tributary-'));
  symlinkSync(folder, join(parent, 'db'));
  return { host: join(parent, 'db'), release: () => rmSync(parent, { recursive: true, force: true }) };
}

/** How this process and its children reach the server in `folder`, until `release`. */
export function addressOf(folder: string): Address {
  const { host, release } = shortName(folder);
  return {
    // The port and TLS mode are spelled out so that PGPORT and PGSSLMODE, meant for other servers, do not apply.
    url: `postgresql://${NAME}@localhost/${NAME}?host=${host}&port=${PORT}&sslmode=disable`,
    answers: () =>
      new Promise((resolve) => {
        const socket = connect(join(host, SOCKET_NAME), () => {
          socket.destroy();
          resolve(true);
        }).on('error', () => resolve(false));
      }),
    release,
  };
}
