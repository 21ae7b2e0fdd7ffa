import { spawnSync } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { TributaryError } from '../../shared/errors.ts';

/** macOS and the BSDs lock a file as they open it. Node has no name for the flag. */
const O_EXLOCK = 0x20;
const OPEN = constants.O_RDWR | constants.O_CREAT;

/**
 * Takes an exclusive lock and returns its descriptor, or undefined if another has it. The kernel releases the lock
 * when the last process holding that descriptor closes it or dies, so no process id is ever trusted.
 */
export function tryLock(file: string): number | undefined {
  if (process.platform !== 'linux') {
    try {
      return openSync(file, OPEN | O_EXLOCK | constants.O_NONBLOCK, 0o600);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
      throw error;
    }
  }

  // Node cannot call flock(2). The program locks the open file that we share with it, and the lock outlives it.
  const fd = openSync(file, OPEN, 0o600);
  const { status, stderr, error } = spawnSync('flock', ['-n', '3'], {
    stdio: ['ignore', 'ignore', 'pipe', fd],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    encoding: 'utf8',
  });
  if (status === 0) return fd;
  closeSync(fd);
  if (status === 1 && !stderr) return undefined;
  throw new TributaryError(
    'lock_failed',
    `Cannot lock ${file}: ${error?.message ?? stderr.trim()}. This needs "flock" (from util-linux) and a local disk.`,
  );
}
