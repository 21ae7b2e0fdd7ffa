import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

// The run itself asserts everything and exits with an error otherwise; this only checks that it did real work.
test.each([
  ['postgres', 7],
  ['redis', 10],
])(
  'nothing is lost or booked twice through one of each fault, with the queue on %s',
  async (queue, faults) => {
    const args = [join(import.meta.dirname, 'run.js'), '--short', '--rounds=1', '--seed=1', `--queue=${queue}`];
    const counts = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
    expect(counts.faults).toBe(faults);
    expect(Math.min(counts.sales, counts.events, counts.checkpoints, counts.retries)).toBeGreaterThan(0);
  },
  400_000,
);
