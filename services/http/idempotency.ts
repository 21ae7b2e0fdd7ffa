import { createHash } from 'node:crypto';
import type { OutgoingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { newId } from '../../infra/ids.ts';
import { sha256 } from '../../shared/hash.ts';
import type { App } from './app.ts';
import { asHttpError, HttpError, invalidField } from './problem.ts';
import { readBody } from './read-body.ts';
import { Reply } from './reply.ts';
import type { Call } from './route.ts';

export const MAX_KEY_LENGTH = 255;
const KEPT_SECONDS = 86_400;
/** How long a key stays taken after its process has died. */
const LEASE_SECONDS = 15;
const RENEW_EVERY_MS = 5_000;
const WAIT_MS = 5_000;

interface Claim {
  readonly id: Buffer;
  readonly holder: string;
  readonly request: Buffer;
}

interface Work {
  readonly run: () => Promise<Reply | undefined>;
  readonly refuse: (error: HttpError) => Reply;
}

const after = (seconds: number) => sql<Date>`now() + ${seconds} * interval '1 s'`;

/** A failure or a "not now" is no answer: the repeat should be run. */
const isFinal = ({ status }: { status: number }) => status < 500 && status !== 429;

/** JSON holds no raw line break, so the first one ends the head. */
const pack = ({ status, headers, body }: Reply) =>
  Buffer.concat([Buffer.from(`${JSON.stringify({ status, headers })}\n`), Buffer.from(body)]);

function unpack(packed: Buffer): Reply {
  const end = packed.indexOf('\n');
  const head = JSON.parse(packed.toString('utf8', 0, end)) as { status: number; headers?: OutgoingHttpHeaders };
  return new Reply(head.status, packed.subarray(end + 1), { ...head.headers, 'idempotent-replayed': 'true' });
}

/** Takes the key, or else returns the reply of the request that took it first. */
async function take({ db, vault, closing }: App, { id, holder, request }: Claim): Promise<Reply | undefined> {
  const giveUpAt = Date.now() + WAIT_MS;
  const row = { holder, request: vault.seal(request), reply: null, expires_at: after(LEASE_SECONDS) };
  for (let pause = 10; Date.now() < giveUpAt; pause = Math.min(pause * 2, 500)) {
    const taken = await db
      .insertInto('idempotency_keys')
      .values({ id, ...row })
      .onConflict((conflict) =>
        conflict.column('id').doUpdateSet(row).where('idempotency_keys.expires_at', '<=', after(0)),
      )
      .returning('id')
      .executeTakeFirst();
    if (taken) return undefined;
    const first = await db.selectFrom('idempotency_keys').selectAll().where('id', '=', id).executeTakeFirst();
    if (first && !vault.open(first.request).equals(request)) {
      const detail = 'This Idempotency-Key was used with another path or body. Give each request a key of its own.';
      throw new HttpError(422, 'idempotency_key_reused', detail);
    }
    if (first?.reply) return unpack(vault.open(first.reply));
    if (closing.aborted) break;
    await sleep(pause);
  }
  const detail = 'A request with this Idempotency-Key is still running. Send this again shortly.';
  throw new HttpError(409, 'idempotency_key_in_use', detail);
}

async function runHolding({ db, vault, log }: App, { id, holder }: Claim, { run, refuse }: Work) {
  const held = sql<boolean>`id = ${id} and holder = ${holder}`;
  const update = db.updateTable('idempotency_keys').where(held);
  const renew = update.set({ expires_at: after(LEASE_SECONDS) }).where('reply', 'is', null);
  // The work's own outcome matters more to the caller than a failure to note it. The lease then runs out by itself.
  const report = (err: unknown) => log.warn({ err }, 'could not update an idempotency key');
  const renewing = setInterval(() => void renew.execute().catch(report), RENEW_EVERY_MS);
  let reply: Reply | undefined;
  try {
    return (reply = await run());
  } catch (thrown) {
    reply = refuse(asHttpError(thrown));
    throw thrown;
  } finally {
    clearInterval(renewing);
    const conclude =
      reply && isFinal(reply)
        ? update.set({ reply: vault.seal(pack(reply)), expires_at: after(KEPT_SECONDS) })
        : db.deleteFrom('idempotency_keys').where(held);
    await conclude.execute().catch(report);
  }
}

/** Runs the work for the first request that brings this key, and gives every repeat the same reply. */
export async function answerOnce({ app, caller, request }: Call, key: string, work: Work): Promise<Reply | undefined> {
  if (key === '' || key.length > MAX_KEY_LENGTH) {
    throw invalidField('Idempotency-Key', `must be 1 to ${MAX_KEY_LENGTH} characters`);
  }
  const body = await readBody(request, Infinity);
  const claim = {
    id: sha256(JSON.stringify([caller.merchant?.id, caller.scope, key])),
    holder: newId('req'),
    request: createHash('sha256').update(`${request.url}\n`).update(body).digest(),
  };
  return (await take(app, claim)) ?? runHolding(app, claim, work);
}
