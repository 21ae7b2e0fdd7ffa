const MINUTE = 60;
const HOUR = 3_600;

/** Seconds to wait after each failure: a little over three days in all. */
const WAITS = [2, 10, MINUTE, 5 * MINUTE, 30 * MINUTE, ...[1, 2, 4, 8, 12, 12, 16, 18].map((hours) => hours * HOUR)];
const JITTER = 0.2;
const MAX_RETRY_AFTER_MS = 12 * HOUR * 1_000;

/** RFC 9110 §10.2.3: seconds or a date. Anything else asks for nothing. */
function askedWait(retryAfter: string, now: number): number {
  const wait = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1_000 : Date.parse(retryAfter) - now;
  return Math.min(wait || 0, MAX_RETRY_AFTER_MS);
}

/** Milliseconds until the next attempt, or undefined when the schedule has run out. */
export function retryDelay(earlierFailures: number, retryAfter: string, now: number): number | undefined {
  const seconds = WAITS[earlierFailures];
  if (seconds === undefined) return undefined;
  const jittered = seconds * 1_000 * (1 + JITTER * (2 * Math.random() - 1));
  return Math.ceil(Math.max(jittered, askedWait(retryAfter.trim(), now)));
}
