import { Worker } from 'node:worker_threads';
import { HttpError } from '../http/problem.ts';
import type { App } from '../http/app.ts';
import type { TaskAnswer, TaskRequest } from './task.ts';

export type Host = Pick<App, 'config' | 'db' | 'closing'>;

interface LaneLimits {
  readonly atOnce: number;
  readonly waiting: number;
  /** An idle thread is ended, which gives its memory back. */
  readonly idleMs: number;
}

interface Job {
  readonly request: TaskRequest;
  readonly resolve: (bytes: Buffer) => void;
  readonly reject: (error: Error) => void;
}

/** One thread and the tasks that wait for it. The thread starts when it is needed, and again after it has died. */
export class Lane {
  readonly #waiting: Job[] = [];
  readonly #running = new Map<number, Job>();
  #thread: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;
  #lastId = 0;

  constructor(
    private readonly host: Host,
    private readonly limits: LaneLimits,
  ) {
    host.closing.addEventListener('abort', () => this.#advance());
  }

  run(name: string, input: unknown): Promise<Buffer> {
    if (this.#waiting.length >= this.limits.waiting) {
      const message = 'Too many calculations are waiting. Send this again shortly.';
      return Promise.reject(new HttpError(503, 'overloaded', message));
    }
    return new Promise((resolve, reject) => {
      this.#waiting.push({ request: { id: ++this.#lastId, name, input }, resolve, reject });
      this.#advance();
    });
  }

  #advance(): void {
    clearTimeout(this.#idle);
    while (this.#running.size < this.limits.atOnce && this.#waiting.length > 0) {
      const job = this.#waiting.shift()!;
      try {
        (this.#thread ??= this.#start()).postMessage(job.request);
        this.#running.set(job.request.id, job);
      } catch (error) {
        job.reject(error as Error);
      }
    }
    if (this.#running.size > 0) return;
    if (this.host.closing.aborted) this.#stop();
    else this.#idle = setTimeout(() => this.#stop(), this.limits.idleMs).unref();
  }

  #start(): Worker {
    const workerData = { config: this.host.config, connections: this.limits.atOnce };
    // Beside the bundled chunks' folder.
    const thread = new Worker(new URL('../compute-thread.js', import.meta.url), { workerData });
    thread.on('message', (answer: TaskAnswer) => this.#finish(answer));
    thread.on('error', (fault) => {
      if (this.#thread !== thread) return;
      this.#thread = undefined;
      for (const { reject } of this.#running.values()) reject(fault);
      this.#running.clear();
      this.#advance();
    });
    thread.unref();
    return thread;
  }

  #finish(answer: TaskAnswer): void {
    const job = this.#running.get(answer.id);
    this.#running.delete(answer.id);
    if ('bytes' in answer) job?.resolve(Buffer.from(answer.bytes.buffer));
    else if ('fault' in answer) job?.reject(answer.fault);
    else {
      const { status, code, message, errors } = answer.refusal;
      job?.reject(new HttpError(status, code, message, errors));
    }
    this.#advance();
  }

  #stop(): void {
    void this.#thread?.terminate();
    this.#thread = undefined;
  }
}
