import type { Db } from '../../infra/database/connect.ts';
import type { Runtime } from '../../infra/runtime.ts';
import type { FieldError } from '../http/problem.ts';

/** The thread's own. */
export type TaskContext = Pick<Runtime, 'config' | 'db' | 'vault' | 'logIdentity'>;

export interface Task<Input> {
  readonly name: string;
  /** Asked on the caller's thread. Large work takes turns on a thread of its own, so small work never waits for it. */
  isLarge(db: Db, input: Input): boolean | Promise<boolean>;
  /** Returns a value to be sent as JSON, or its bytes. What it throws reaches the caller as it would from a route. */
  run(context: TaskContext, input: Input): unknown;
}

export const TASKS = new Map<string, Task<unknown>>();

/**
 * Call this at the top level of a module that a route imports: the threads load the routes, and so find the task.
 * Input is copied between threads, so give a task ids and let it load the rest.
 */
export function defineTask<Input>(task: Task<Input>): Task<Input> {
  if (TASKS.has(task.name)) throw new Error(`Two tasks are named ${task.name}.`);
  TASKS.set(task.name, task);
  return task;
}

export interface TaskRequest {
  readonly id: number;
  readonly name: string;
  readonly input: unknown;
}

export interface Refusal {
  readonly status: number;
  readonly code: string;
  readonly message: string;
  readonly errors?: readonly FieldError[] | undefined;
}

export type TaskAnswer = { readonly id: number } & (
  { readonly bytes: Uint8Array<ArrayBuffer> } | { readonly refusal: Refusal } | { readonly fault: Error }
);
