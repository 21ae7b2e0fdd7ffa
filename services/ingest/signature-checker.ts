import { Worker } from 'node:worker_threads';
import { overloaded } from '../../infra/batcher.ts';
import type { PreparedRecord } from '../../shared/records/index.ts';
import { packChecks, type SignatureCheck } from './signature-batch.ts';

interface Waiting {
  readonly check: SignatureCheck;
  readonly resolve: (valid: boolean) => void;
}

/** Small enough that the first answers come back while later checks are still being read from their sockets. */
const BATCH_SIZE = 16;
/** About a second of checking. */
const MAX_IN_HAND = 10_000;

/** Checks records' signatures on another thread, so that they cost the event loop next to nothing. */
export class SignatureChecker {
  // Beside the bundled chunks' folder. A failure here ends the process, which is right: no record could be admitted.
  readonly #thread = new Worker(new URL('../signature-thread.js', import.meta.url), {
    resourceLimits: { maxYoungGenerationSizeMb: 3 },
  });
  readonly #sent: Waiting[][] = [];
  #unsent: Waiting[] = [];
  #inHand = 0;

  constructor() {
    this.#thread.on('message', (verdicts: boolean[]) => {
      this.#inHand -= verdicts.length;
      this.#sent.shift()?.forEach(({ resolve }, position) => resolve(verdicts[position] === true));
    });
  }

  verify(check: PreparedRecord): Promise<boolean> {
    if (this.#inHand >= MAX_IN_HAND) return Promise.reject(overloaded());
    this.#inHand++;
    return new Promise((resolve) => {
      const count = this.#unsent.push({ check, resolve });
      if (count === BATCH_SIZE) this.#send();
      else if (count === 1) setImmediate(() => this.#send());
    });
  }

  #send(): void {
    if (this.#unsent.length === 0) return;
    const packed = packChecks(this.#unsent.map(({ check }) => check));
    this.#sent.push(this.#unsent);
    this.#unsent = [];
    this.#thread.postMessage(packed, [packed]);
  }

  async close(): Promise<void> {
    await this.#thread.terminate();
  }
}
