import { messageOf, TributaryError } from '../errors.ts';
import { parseJson, printable } from '../json.ts';

interface FetchResponse {
  readonly status: number;
  readonly headers: { get(name: string): string | null };
  readonly body: AsyncIterable<Uint8Array> | null;
}

/** The part of `fetch` that discovery needs. It must honour `redirect: 'manual'`. */
export type Fetch = (
  url: string,
  init: { headers: Record<string, string>; redirect: 'manual'; signal: AbortSignal },
) => Promise<FetchResponse>;

export interface FetchOptions {
  readonly fetch?: Fetch;
  /** For the whole exchange, redirects and body included. */
  readonly timeoutMs?: number;
}

interface FetchRules extends FetchOptions {
  readonly timeoutMs: number;
  readonly maxBytes: number;
  /** Asked of each https redirect target. */
  readonly mayRedirectTo: (target: URL) => boolean;
}

export interface FetchFailure {
  readonly outcome: 'absent' | 'unreachable' | 'refused' | 'error';
  readonly url: string;
  readonly reason: string;
  readonly status?: number;
}

type Fetched = FetchFailure | { readonly outcome: 'found'; readonly url: string; readonly document: unknown };

const MAX_REDIRECTS = 3;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HEADERS = { accept: 'application/json', 'user-agent': 'Tributary (agent and DID discovery)' };
// The host may be up, but a rule of ours or of the guarded client turned it down.
const REFUSALS = new Set(['target_refused', 'response_too_large', 'invalid_json', 'invalid_encoding', 'json_too_deep']);

export function fetchFailure(outcome: FetchFailure['outcome'], url: string, reason: string): FetchFailure {
  return { outcome, url: printable(url, 2000), reason: printable(reason) };
}

/** Fetches a stranger's JSON document within limits of time, size and redirects. Never rejects. */
export async function fetchJson(url: string, rules: FetchRules): Promise<Fetched> {
  const abort = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  // Raced as well as signalled, because a supplied fetch may ignore the signal.
  const deadline = new Promise<FetchFailure>((resolve) => {
    timer = setTimeout(
      resolve,
      rules.timeoutMs,
      fetchFailure('unreachable', url, `No answer in ${rules.timeoutMs} ms.`),
    );
  });
  try {
    return await Promise.race([follow(url, rules, abort.signal), deadline]);
  } catch (error) {
    if (error instanceof TributaryError) {
      return fetchFailure(REFUSALS.has(error.code as string) ? 'refused' : 'unreachable', url, error.message);
    }
    // The global fetch says only "fetch failed" and keeps the reason in `cause`.
    return fetchFailure('unreachable', url, messageOf((error instanceof Error && error.cause) || error));
  } finally {
    clearTimeout(timer);
    // Also frees the connections of bodies that were never read.
    abort.abort();
  }
}

async function follow(firstUrl: string, rules: FetchRules, signal: AbortSignal): Promise<Fetched> {
  const send: Fetch = rules.fetch ?? fetch;
  let url = firstUrl;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    signal.throwIfAborted();
    const response = await send(url, { headers: HEADERS, redirect: 'manual', signal });
    const { status } = response;
    if (status === 200) {
      return { outcome: 'found', url, document: parseJson(await readBody(response, rules.maxBytes, signal)) };
    }
    if (!REDIRECTS.has(status)) {
      const outcome = status === 404 || status === 410 ? 'absent' : 'error';
      return { ...fetchFailure(outcome, url, `The host answered ${status}.`), status };
    }
    const location = response.headers.get('location');
    if (!location || !URL.canParse(location, url)) {
      return fetchFailure('refused', url, 'The redirect has no usable Location.');
    }
    const target = new URL(location, url);
    if (target.protocol !== 'https:' || target.username || target.password || !rules.mayRedirectTo(target)) {
      return fetchFailure('refused', url, `A redirect to ${location} is not allowed.`);
    }
    url = target.href;
  }
  return fetchFailure('refused', firstUrl, `More than ${MAX_REDIRECTS} redirects.`);
}

async function readBody(response: FetchResponse, maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  const tooLarge = () => new TributaryError('response_too_large', `The document is larger than ${maxBytes} bytes.`);
  if (Number(response.headers.get('content-length')) > maxBytes) throw tooLarge();
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    signal.throwIfAborted();
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
