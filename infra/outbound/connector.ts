import type { LookupAddress, LookupOptions } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { buildConnector } from 'undici';
import { refusalOf, type AllowList } from './targets.ts';

/** Each request has its own deadline; this only clears away a connection attempt that outlives it. */
const ABANDON_CONNECT_MS = 30_000;

/**
 * Opens sockets to permitted addresses only. A name is judged inside the socket's own lookup, so there is no second
 * resolution that could answer differently.
 */
export function guardedConnector(allowList: AllowList, closing: AbortSignal): buildConnector.connector {
  // Lookups share a few threads. One at a time per name keeps a name that hangs from taking them all.
  const resolving = new Map<string, Promise<LookupAddress[]>>();
  function resolve(host: string, { hints }: LookupOptions): Promise<LookupAddress[]> {
    let addresses = resolving.get(host);
    if (!addresses) {
      addresses = lookup(host, { all: true, hints }).finally(() => resolving.delete(host));
      resolving.set(host, addresses);
    }
    return addresses;
  }

  function connectorFor(protocol: string) {
    const permittedOnly: LookupFunction = (host, options, callback) => {
      resolve(host, options).then(
        (addresses) => {
          const refusals = addresses.map(({ address }) => refusalOf(host, address, protocol, allowList));
          const permitted = addresses.filter((_, index) => !refusals[index]);
          if (permitted.length > 0) callback(null, permitted);
          else callback(refusals[0] ?? new Error(`${host} has no address`), []);
        },
        (error: Error) => callback(error, []),
      );
    };
    // With autoSelectFamily, Node always asks the lookup for a list.
    return buildConnector({
      lookup: permittedOnly,
      autoSelectFamily: true,
      timeout: ABANDON_CONNECT_MS,
      signal: closing,
    });
  }
  const secure = connectorFor('https:');
  const plain = connectorFor('http:');

  return (options, callback) => {
    const { hostname, protocol } = options;
    // Node makes no lookup for a literal address.
    const refusal = isIP(hostname) ? refusalOf(hostname, hostname, protocol, allowList) : undefined;
    // Like a socket's errors, a refusal must not reach undici while it is still dispatching.
    if (refusal) queueMicrotask(() => callback(refusal, null));
    else (protocol === 'https:' ? secure : plain)(options, callback);
  };
}
