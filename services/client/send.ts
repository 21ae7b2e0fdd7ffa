import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TributaryError } from '../../shared/errors.ts';
import { refusalOf } from './errors.ts';

export interface SendOptions {
  /** How often to send again after a 503 or a 429. Five unless given. */
  readonly retries?: number;
  /** Ends the calls under way and their waits. */
  readonly signal?: AbortSignal;
  readonly fetch?: typeof fetch;
}

const DEFAULT_RETRIES = 5;
const LONGEST_PAUSE_MS = 30_000;

export const isRetryable = (status: number): boolean => status === 503 || status === 429;

/** Jittered, so that callers who were turned away together do not come back together. */
export function pauseMs(attempt: number, retryAfter?: string | null): number {
  const asked = Number(retryAfter) * 1000 || 0;
  return Math.min(Math.max(asked, 100 * 2 ** attempt) * (1 + Math.random() / 2), LONGEST_PAUSE_MS);
}

/** Names only the origin, since a path may hold a token. */
export function unreachable(url: string, cause: unknown): TributaryError {
  const reason = messageOf((cause instanceof Error && cause.cause) || cause);
  return new TributaryError('unreachable', `Cannot reach ${new URL(url).origin} (${reason}).`, { cause });
}

/** Resolves to a 2xx response, or rejects with an `ApiError` or `unreachable`. A token never follows a redirect. */
export async function send(url: string, init: RequestInit, options: SendOptions): Promise<Response> {
  const { retries = DEFAULT_RETRIES, signal, fetch: ask = fetch } = options;
  for (let attempt = 0; ; attempt++) {
    const response = await ask(url, { ...init, signal, redirect: 'manual' }).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw unreachable(url, cause);
    });
    if (response.ok) return response;
    const refusal = refusalOf(response.status, await response.text());
    if (!isRetryable(response.status) || attempt >= retries) throw refusal;
    await sleep(pauseMs(attempt, response.headers.get('retry-after')), undefined, { signal });
  }
}

export async function jsonOf<Result>(response: Response): Promise<Result> {
  if (response.status === 204) return undefined as Result;
  if (!response.headers.get('content-type')?.includes('json')) throw refusalOf(response.status, await response.text());
  return (await response.json()) as Result;
}
