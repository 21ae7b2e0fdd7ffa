import { setTimeout as sleep } from 'node:timers/promises';
import type { Runtime } from '../../infra/runtime.ts';
import { recordOutcomes, recordVerdict } from './record.ts';
import type { Outcome } from './send.ts';

/** Nothing waits on an outcome but its log, so they are gathered for this long. */
const GATHER_MS = 50;

/** Writes outcomes in groups, apart from claiming. One that cannot be written is tried again when its lease ends. */
export class Recorder {
  /** Outcomes not yet written. */
  unwritten = 0;
  readonly #gathered: Outcome[] = [];
  #groups = Promise.resolve();
  /** Apart from the groups, since disabling a subscription with a long backlog takes a while. */
  #verdicts = Promise.resolve();

  constructor(private readonly runtime: Runtime) {}

  add(outcome: Outcome): void {
    this.unwritten++;
    if (outcome.kind === 'gone' || outcome.kind === 'exhausted') {
      this.#verdicts = this.#verdicts.then(() => this.#write(1, recordVerdict(this.runtime, outcome)));
    } else if (this.#gathered.push(outcome) === 1) {
      this.#groups = Promise.all([this.#groups, sleep(GATHER_MS)]).then(() => {
        const group = this.#gathered.splice(0);
        return this.#write(group.length, recordOutcomes(this.runtime.db, group));
      });
    }
  }

  async #write(count: number, writing: Promise<unknown>): Promise<void> {
    await writing.catch((err: unknown) =>
      this.runtime.log.warn({ err, count }, 'deliveries could not be recorded, and will be sent again'),
    );
    this.unwritten -= count;
  }

  async drain(): Promise<void> {
    await Promise.all([this.#groups, this.#verdicts]);
  }
}
