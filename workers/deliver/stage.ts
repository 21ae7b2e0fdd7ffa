import { setMaxListeners } from 'node:events';
import { RotatingSecrets } from '../../infra/rotating-secrets.ts';
import type { Runtime } from '../../infra/runtime.ts';
import type { BatchResult, Stage } from '../runner/stage.ts';
import { claim, nextWork, type Claimed, type Room } from './claim.ts';
import { Endpoint, FIRST_WINDOW } from './endpoint.ts';
import { Recorder } from './recorder.ts';
import { send } from './send.ts';
import { tidy } from './tidy.ts';

/** Deliveries that one process holds, from their claim until their outcome is written. */
const MAX_IN_HAND = 4_096;
const MAX_PER_CLAIM = 512;
const TIDY_INTERVAL_MS = 500;
const CLOSE_GRACE_MS = 3_000;

/** Sends events to subscribers. A batch only claims and starts requests, so no endpoint's pace holds up another's. */
export class DeliverStage implements Stage {
  readonly name = 'deliver';
  readonly lanes = 1;
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #requests = new Set<Promise<void>>();
  readonly #recorder: Recorder;
  readonly #abandon = new AbortController();
  #done = { latencies: [] as number[], failures: 0 };
  /** The last claim was cut short by the room in all. */
  #crowded = false;
  #closing = false;
  #tidying: Promise<void> | undefined;
  #tidyAt = 0;

  constructor(private readonly runtime: Runtime) {
    this.#recorder = new Recorder(runtime);
    setMaxListeners(0, this.#abandon.signal);
  }

  async runBatch(): Promise<BatchResult> {
    this.#tidyIfDue();
    const room = this.#room();
    const claimed = room.inAll > 0 ? await claim(this.runtime.db, room) : [];
    this.#crowded = claimed.length >= room.inAll;
    this.#take(claimed, room);
    const done = this.#done;
    this.#done = { latencies: [], failures: 0 };
    return { ...done, more: claimed.length === MAX_PER_CLAIM };
  }

  async nextDueIn(): Promise<number | undefined> {
    const { claimIn, tidyIn } = await nextWork(this.runtime.db, this.#room());
    const untilTidy = this.#tidying ? TIDY_INTERVAL_MS : this.#tidyAt - performance.now();
    // Results reach the charts only through a batch.
    const reportIn = this.#done.latencies.length + this.#done.failures > 0 ? TIDY_INTERVAL_MS : Infinity;
    const dueIn = Math.min(claimIn, Math.max(tidyIn, untilTidy), reportIn);
    return dueIn === Infinity ? undefined : dueIn;
  }

  #room(): Room {
    const now = performance.now();
    let inHand = this.#recorder.unwritten;
    for (const [id, endpoint] of this.#endpoints) {
      if (endpoint.isForgettable(now)) this.#endpoints.delete(id);
      inHand += endpoint.inHand;
    }
    // Of the second half, an endpoint gets one at a time until it proves quick, so those that hang cannot take it all.
    const isScarce = inHand > MAX_IN_HAND / 2;
    const byEndpoint: Record<string, number> = {};
    for (const [id, endpoint] of this.#endpoints) byEndpoint[id] = endpoint.room(now, isScarce);
    return { byEndpoint, otherwise: isScarce ? 1 : FIRST_WINDOW, inAll: Math.min(MAX_IN_HAND - inHand, MAX_PER_CLAIM) };
  }

  #take(claimed: readonly Claimed[], room: Room): void {
    const counts = new Map<string, number>();
    for (const delivery of claimed) {
      const id = delivery.subscription_id;
      if (!this.#endpoints.has(id)) this.#endpoints.set(id, new Endpoint());
      this.#endpoints.get(id)!.add(delivery);
      counts.set(id, (counts.get(id) ?? 0) + 1);
    }
    for (const [id, endpoint] of this.#endpoints) {
      endpoint.backlogged = (counts.get(id) ?? 0) >= (room.byEndpoint[id] ?? room.otherwise);
      // Its requests ended while the claim ran, so none is left to wake the stage.
      if (endpoint.inHand === 0 && endpoint.wantsMore(performance.now())) this.#wake();
      if (endpoint.inHand > 0) this.#startRequests(endpoint);
    }
  }

  #startRequests(endpoint: Endpoint): void {
    this.#giveBack(endpoint, this.#closing ? Infinity : performance.now());
    for (let delivery = endpoint.start(); delivery; delivery = endpoint.start()) {
      const request: Promise<void> = this.#deliver(endpoint, delivery).then(() => void this.#requests.delete(request));
      this.#requests.add(request);
    }
  }

  #giveBack(endpoint: Endpoint, staleAt: number): void {
    for (const delivery of endpoint.takeStale(staleAt)) this.#recorder.add({ delivery, kind: 'returned' });
  }

  async #deliver(endpoint: Endpoint, delivery: Claimed): Promise<void> {
    const { outbound, vault } = this.runtime;
    const secretsAt = (now: number) => RotatingSecrets.open(vault, delivery.secrets).validAt(now);
    const outcome = await send(outbound, delivery, secretsAt, this.#abandon.signal);
    const now = performance.now();
    endpoint.finish(outcome, now);
    this.#recorder.add(outcome);
    if (outcome.kind === 'delivered') this.#done.latencies.push(delivery.overdue_ms + now - delivery.claimedAt);
    else if (outcome.attempt) this.#done.failures++;
    if (outcome.kind === 'gone') this.#giveBack(endpoint, Infinity);
    this.#startRequests(endpoint);
    if (this.#crowded || endpoint.wantsMore(now)) this.#wake();
  }

  #wake(): void {
    this.runtime.wake('deliver');
  }

  #tidyIfDue(): void {
    if (this.#tidying || performance.now() < this.#tidyAt) return;
    this.#tidying = this.#tidy()
      .catch((err: unknown) => this.runtime.log.warn({ err }, 'retries could not be queued'))
      .finally(() => {
        this.#tidyAt = performance.now() + TIDY_INTERVAL_MS;
        this.#tidying = undefined;
      });
  }

  async #tidy(): Promise<void> {
    while (!this.#closing) {
      const { fellDue, more } = await tidy(this.runtime.db);
      if (fellDue > 0) this.#wake();
      if (!more) return;
    }
  }

  /** Gives requests a moment to end, and hands back the rest so that another worker need not wait out their leases. */
  async close(): Promise<void> {
    this.#closing = true;
    const grace = setTimeout(() => this.#abandon.abort(), CLOSE_GRACE_MS);
    await Promise.all([...this.#requests, this.#tidying]);
    clearTimeout(grace);
    await this.#recorder.drain();
  }
}
