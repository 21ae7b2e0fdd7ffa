import { setMaxListeners } from 'node:events';
import { Agent } from 'undici';
import { TributaryError } from '../../shared/errors.ts';
import { guardedConnector } from './connector.ts';
import { Exchange, type Reply, type RequestOptions } from './exchange.ts';
import { checkTarget, parseAllowTargets, parseTarget } from './targets.ts';

/**
 * Failures are TributaryErrors: `invalid_url`, `target_refused`, `timeout`, `response_too_large` or `unreachable`.
 * An aborted signal gives its own reason. A redirect is a reply like any other, and is never followed.
 */
export interface Outbound {
  readonly request: (url: string | URL, options?: RequestOptions) => Promise<Reply>;
  /** Resolves once the whole reply is read, within the default limits. */
  readonly fetch: typeof fetch;
  /** Throws if the URL could never be reached. For the moment someone saves it. */
  readonly checkUrl: (url: string | URL) => void;
  /** Fails whatever is still under way. */
  readonly close: () => Promise<void>;
}

/** The one way out to addresses that users choose. */
export function createOutbound({ allowTargets }: { readonly allowTargets: readonly string[] }): Outbound {
  const allowList = parseAllowTargets(allowTargets);
  // undici cannot close a socket that is still connecting, and such a socket would keep the process alive.
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  // Each origin has its own pool, with no cap, so no request waits behind another. Callers bound their concurrency.
  const agent = new Agent({ connect: guardedConnector(allowList, closing.signal), headersTimeout: 0, bodyTimeout: 0 });

  const request: Outbound['request'] = (url, options = {}) =>
    new Promise((resolve, reject) => {
      const { origin, host, pathname, search } = parseTarget(url);
      const { method = 'GET', headers, body, signal } = options;
      signal?.throwIfAborted();
      agent.dispatch(
        { origin, path: pathname + search, method, headers, body },
        new Exchange(host, options, resolve, reject),
      );
    });

  return {
    request,
    fetch: (input, init) => fetchThrough(request, input, init),
    checkUrl: (url) => checkTarget(url, allowList),
    async close() {
      const destroyed = agent.destroy();
      closing.abort();
      await destroyed;
    },
  };
}

const BODILESS_STATUSES = [204, 205, 304];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

async function fetchThrough(request: Outbound['request'], input: string | URL | Request, init?: RequestInit) {
  const target = parseTarget(input instanceof Request ? input.url : input);
  const outgoing = new Request(input, init);
  const reply = await request(target, {
    method: outgoing.method,
    // Nothing is decompressed, so the size limit is also the limit on memory.
    headers: { 'user-agent': 'Tributary', ...Object.fromEntries(outgoing.headers), 'accept-encoding': 'identity' },
    body: outgoing.body ? Buffer.from(await outgoing.arrayBuffer()) : undefined,
    // The caller's own signal: a Request's copy stops following it once the Request is collected.
    signal: init?.signal ?? (input instanceof Request ? input.signal : undefined),
  });

  const { status } = reply;
  if (status > 599 || (outgoing.redirect === 'error' && REDIRECT_STATUSES.includes(status))) {
    const kind = status > 599 ? 'which is no HTTP status' : 'and redirects are not followed';
    throw new TributaryError('unreachable', `${target.host} answered ${status}, ${kind}.`);
  }
  const headers = new Headers();
  for (const [name, values = []] of Object.entries(reply.headers)) {
    for (const value of [values].flat()) headers.append(name, value);
  }
  const response = new Response(BODILESS_STATUSES.includes(status) ? null : reply.body, { status, headers });
  return Object.defineProperty(response, 'url', { value: outgoing.url });
}
