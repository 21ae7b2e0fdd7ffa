import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { readTreeSize } from '../../infra/log/visible-records.ts';
import { HttpError } from '../http/problem.ts';
import { route } from '../http/route.ts';

const PATIENCE_MS = 2_000;

async function need(what: string, check: Promise<unknown>): Promise<void> {
  const answers = check.then(
    () => true,
    () => false,
  );
  if (await Promise.race([answers, sleep(PATIENCE_MS, false, { ref: false })])) return;
  throw new HttpError(503, 'unavailable', `The ${what} cannot be reached.`);
}

export const readiness = route({
  method: 'GET',
  path: '/readyz',
  tag: 'Operation',
  summary: 'Whether this process can do its own role',
  access: ['public'],
  reply: z.object({ ready: z.literal(true) }),
  async handle({ app }) {
    await need('database', readTreeSize(app.db));
    // A process that answers requests stays ready without the queue: what it accepts waits in the database.
    if (app.config.role === 'worker') await need('queue', app.queues.queue('detect').getWaitingCount());
    return { ready: true as const };
  },
});
