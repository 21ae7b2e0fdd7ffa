import type { JWK } from 'jose';
import { LRUCache } from 'lru-cache';
import { TributaryError } from '../../shared/errors.ts';
import { isObject, parseJson } from '../../shared/json.ts';
import { answersTo } from '../../shared/webhooks/public-keys.ts';
import type { ProfileKeys } from '../../shared/webhooks/verification.ts';
import type { Outbound } from './client.ts';

const FRESH_MS = 5 * 60_000;
const REFETCH_MS = 60_000;
/** With no keys at all every webhook is refused, and some senders stop retrying within seconds. */
const RETRY_WITHOUT_KEYS_MS = 5_000;
const FETCH_TIMEOUT_MS = 5_000;
const MAX_PROFILE_BYTES = 256 * 1024;
const MAX_PROFILES = 10_000;
const MAX_CACHED_BYTES = 64 * 1024 * 1024;

interface Profile {
  /** The last good keys. */
  readonly keys?: readonly JWK[];
  /** Why the latest fetch failed, if it did. */
  readonly failure?: Error;
  readonly triedAt: number;
}

/** Reads and caches the signing keys in merchants' UCP profiles. `clock` gives milliseconds. */
export function createProfileKeys(outbound: Pick<Outbound, 'request'>, clock = () => performance.now()): ProfileKeys {
  // The cache's own `fetch` runs one at a time per URL, and shares the result with everyone who asks meanwhile.
  const profiles = new LRUCache<string, Profile>({
    max: MAX_PROFILES,
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: ({ keys = [] }) => JSON.stringify(keys).length,
    ignoreFetchAbort: true,
    async fetchMethod(url, previous) {
      try {
        return { keys: await fetchKeys(outbound, url), triedAt: clock() };
      } catch (failure) {
        return { keys: previous?.keys, failure: failure as Error, triedAt: clock() };
      }
    },
  });
  const refresh = (url: string) => profiles.forceFetch(url, { forceRefresh: true });

  return async (url, { kid }) => {
    // While a refresh is under way, this is the entry that it will replace.
    let profile = profiles.get(url, { allowStale: true }) ?? (await refresh(url));
    const age = clock() - profile.triedAt;
    if (!hasKey(profile, kid)) {
      if (age >= (profile.keys ? REFETCH_MS : RETRY_WITHOUT_KEYS_MS)) profile = await refresh(url);
    } else if (profile.failure) {
      // A profile that is known to be down is not worth a webhook's wait.
      if (age >= REFETCH_MS) void refresh(url).catch(() => {});
    } else if (age >= FRESH_MS) {
      // Waited for, or a withdrawn key would pass once more however long ago it was withdrawn.
      profile = await refresh(url);
    }
    // A key that we could not look for is not known to be absent.
    if (profile.failure && !hasKey(profile, kid)) throw profile.failure;
    return profile.keys ?? [];
  };
}

const hasKey = ({ keys = [] }: Profile, kid?: string) => keys.some((key) => answersTo(key, kid));

async function fetchKeys(outbound: Pick<Outbound, 'request'>, url: string): Promise<JWK[]> {
  const { status, body } = await outbound.request(url, {
    headers: { accept: 'application/json', 'user-agent': 'Tributary' },
    timeoutMs: FETCH_TIMEOUT_MS,
    maxBytes: MAX_PROFILE_BYTES,
  });
  if (status !== 200) {
    const note = status >= 300 && status < 400 ? ', and redirects are not followed' : '';
    throw new TributaryError('invalid_profile', `The profile's URL answered ${status}${note}.`);
  }
  let profile: unknown;
  try {
    profile = parseJson(body);
  } catch (cause) {
    // The parser's own message quotes the reply, and this one goes to whoever sent the webhook.
    throw new TributaryError('invalid_profile', 'The profile is not valid JSON.', { cause });
  }
  const lists = isObject(profile) ? [profile.signing_keys, profile.keys].filter(Array.isArray) : [];
  if (lists.length === 0) throw new TributaryError('invalid_profile', 'The profile has no signing_keys or keys list.');
  return lists.flat().filter(isObject);
}
