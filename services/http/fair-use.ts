// What one merchant may ask of one process, so that no sender starves the rest.
import type { Environment } from '../../infra/config.ts';
import type { Db } from '../../infra/database/connect.ts';
import type { MessageSource } from '../../infra/database/schema/inbox.ts';
import { EVERY_MERCHANT } from '../../infra/database/schema/log.ts';
import { Inbox } from '../../infra/inbox.ts';
import type { Wake } from '../../infra/queues/stages.ts';
import { HttpError } from './problem.ts';
import type { Caller, Route } from './route.ts';
import { TokenBucket } from './token-bucket.ts';

interface Terms {
  /** The most that may be in hand at once. */
  readonly requests: number;
  readonly bytes: number;
  /** The part of a second's budget that is left for webhooks. */
  readonly reserve: number;
  readonly status: number;
  readonly code: string;
}

const MIB = 2 ** 20;
const WEBHOOK_RESERVE = 0.25;

// Many senders give up on a 4xx, so ingestion is shed with 503. Even the webhooks' share is under half of the inbox's
// waiting line, which is where other merchants' receipts would begin to be refused.
const WEBHOOKS: Terms = { requests: 4_000, bytes: 24 * MIB, reserve: 0, status: 503, code: 'overloaded' };
const OTHER_INGESTION: Terms = { ...WEBHOOKS, requests: 2_500, bytes: 16 * MIB, reserve: WEBHOOK_RESERVE };
const CALLS: Terms = { requests: 1_000, bytes: 64 * MIB, reserve: 0, status: 429, code: 'rate_limited' };

const refuse = ({ status, code }: Terms, limit: string) =>
  new HttpError(status, code, `This merchant is at its limit of ${limit}. Nothing was done. Send this again shortly.`);

/** One merchant's budget for one kind of request, and what it has in hand. */
export class Allowance {
  readonly #bucket: TokenBucket;
  #requests = 0;
  #bytes = 0;

  constructor(
    private readonly perSecond: number,
    reserve = 0,
  ) {
    this.#bucket = new TokenBucket(perSecond, perSecond + perSecond * reserve);
  }

  enter(terms: Terms, bytes: number): this {
    if (this.#requests >= terms.requests) throw refuse(terms, `${terms.requests} requests at once`);
    if (this.#bytes >= terms.bytes) throw refuse(terms, `${terms.bytes / MIB} MiB of requests at once`);
    if (!this.#bucket.take(this.perSecond * terms.reserve)) throw refuse(terms, `${this.perSecond} requests a second`);
    this.#requests++;
    this.#bytes += bytes;
    return this;
  }

  /** For a body whose length was not declared. */
  grow(bytes: number): void {
    this.#bytes += bytes;
  }

  leave(bytes: number): void {
    this.#requests--;
    this.#bytes -= bytes;
  }
}

export class FairUse {
  readonly #merchants = new Map<string, { ingestion: Allowance; calls: Allowance }>();

  constructor(private readonly rates: Pick<Environment, 'TRIBUTARY_INGEST_RATE' | 'TRIBUTARY_API_RATE'>) {}

  /** Throws the refusal, or returns what to leave when the request is done. Only a proven caller is charged. */
  admit({ tag }: Route, { scope, merchant }: Caller, bytes: number): Allowance | undefined {
    if (!merchant && scope !== 'log') return undefined;
    const { ingestion, calls } = this.#of(merchant?.id ?? EVERY_MERCHANT);
    return tag === 'Ingestion' ? ingestion.enter(OTHER_INGESTION, bytes) : calls.enter(CALLS, bytes);
  }

  admitWebhook(merchantId: string, bytes: number): Allowance {
    return this.#of(merchantId).ingestion.enter(WEBHOOKS, bytes);
  }

  #of(merchantId: string) {
    let allowances = this.#merchants.get(merchantId);
    if (allowances) return allowances;
    allowances = {
      ingestion: new Allowance(this.rates.TRIBUTARY_INGEST_RATE, WEBHOOK_RESERVE),
      calls: new Allowance(this.rates.TRIBUTARY_API_RATE),
    };
    this.#merchants.set(merchantId, allowances);
    return allowances;
  }
}

/** A webhook is known to be the merchant's only once its signature is checked, so it is charged as it is committed. */
export class MeteredInbox extends Inbox {
  constructor(
    db: Db,
    wake: Wake,
    private readonly fairUse: FairUse,
  ) {
    super(db, wake);
  }

  override commit(merchant_id: string, source: MessageSource, payload: string): Promise<void> {
    if (source !== 'webhook') return super.commit(merchant_id, source, payload);
    const allowance = this.fairUse.admitWebhook(merchant_id, payload.length);
    const committed = super.commit(merchant_id, source, payload);
    const leave = () => allowance.leave(payload.length);
    committed.then(leave, leave);
    return committed;
  }
}
