import { Lane, type Host } from './lane.ts';
import type { Task } from './task.ts';

export { areContextsLarge } from './large-contexts.ts';
export { defineTask, type TaskContext } from './task.ts';

const SMALL = { atOnce: 4, waiting: 256, idleMs: 60_000 };
const LARGE = { atOnce: 1, waiting: 8, idleMs: 30_000 };

const lanesOf = new WeakMap<Host, { small: Lane; large: Lane }>();

/** Runs a task away from the event loop and returns its result as JSON bytes. Answers 503 when too many wait. */
export async function runOffThread<Input>(app: Host, task: Task<Input>, input: NoInfer<Input>): Promise<Buffer> {
  const lanes = lanesOf.get(app) ?? { small: new Lane(app, SMALL), large: new Lane(app, LARGE) };
  lanesOf.set(app, lanes);
  const lane = (await task.isLarge(app.db, input)) ? lanes.large : lanes.small;
  return lane.run(task.name, input);
}
