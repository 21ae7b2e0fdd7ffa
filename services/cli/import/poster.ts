import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { refusalOf } from '../../client/errors.ts';
import { isRetryable, pauseMs, unreachable } from '../../client/send.ts';
import type { Target } from './targets.ts';

/** About a minute in all: an import is just the load that a busy service sheds. */
const RETRIES = 9;

/** Posts bodies to one URL. It uses undici's pool because `fetch` costs about three times the CPU for each request. */
export function openPoster({ url, headers }: Target, connections: number) {
  const { origin, pathname: path } = new URL(url);
  const pool = new Pool(origin, { connections, headersTimeout: 60_000, bodyTimeout: 60_000 });
  const request = { path, method: 'POST', headers: { 'content-type': 'application/json', ...headers } };

  async function exchange(body: string) {
    try {
      const reply = await pool.request({ ...request, body });
      return { status: reply.statusCode, wait: reply.headers['retry-after'], text: await reply.body.text() };
    } catch (cause) {
      throw unreachable(url, cause);
    }
  }

  return {
    async post(body: string): Promise<void> {
      for (let attempt = 0; ; attempt++) {
        const { status, wait, text } = await exchange(body);
        // Anything else that answers 200, such as a proxy's sign-in page, has not taken the line.
        if (status < 300 && text.startsWith('{')) return;
        if (!isRetryable(status) || attempt >= RETRIES) throw refusalOf(status, text);
        await sleep(pauseMs(attempt, wait?.toString()));
      }
    },
    close: () => pool.destroy(),
  };
}
