import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { TributaryError } from '../../shared/errors.ts';

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type AllowList = readonly (readonly [network: Address, bits: number])[];

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3');
const NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96');
const MAPPED_PREFIX_BITS = 96;

export function parseAllowTargets(entries: readonly string[]): AllowList {
  return entries.map((entry) => {
    const [, address = '', length] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(entry.trim()) ?? [];
    // Node's check, because ipaddr.js would read "10.1" or "010.0.0.1" as some other address than was meant.
    const family = isIP(address);
    const width = family === 4 ? 32 : 128;
    const bits = length === undefined ? width : Number(length);
    if (family === 0 || bits > width) {
      throw new TributaryError(
        'invalid_allow_target',
        `TRIBUTARY_ALLOW_TARGETS has ${JSON.stringify(entry)}, which is not an IP address or a CIDR range. ` +
          'Write entries such as 127.0.0.1, 10.0.0.0/8 or fd00::/8; host names are not accepted.',
      );
    }
    if (family === 4 || bits < MAPPED_PREFIX_BITS) return [ipaddr.parse(address), bits];
    const network = ipaddr.process(address);
    return [network, network.kind() === 'ipv4' ? bits - MAPPED_PREFIX_BITS : bits];
  });
}

function isPublic(address: Address): boolean {
  if (address instanceof ipaddr.IPv4) return address.range() === 'unicast';
  // An IPv6-only network reaches every IPv4 host through NAT64, so the embedded address decides.
  if (address.match(NAT64)) return isPublic(ipaddr.fromByteArray(address.toByteArray().slice(-4)));
  return address.match(GLOBAL_UNICAST) && address.range() === 'unicast';
}

/** Allowed addresses may be reached in any way, other public ones over https, and the rest not at all. */
export function classifyAddress(text: string, allowList: AllowList): 'allowed' | 'public' | 'private' {
  if (!isIP(text) || !ipaddr.isValid(text)) return 'private';
  const address = ipaddr.process(text);
  if (allowList.some(([network, bits]) => network.kind() === address.kind() && address.match(network, bits))) {
    return 'allowed';
  }
  return isPublic(address) ? 'public' : 'private';
}

/** Why `host` may not be reached at `address`, if so. What a name resolves to is not for merchants to learn. */
export function refusalOf(host: string, address: string, protocol: string, allowList: AllowList): Error | undefined {
  const kind = classifyAddress(address, allowList);
  if (kind === 'allowed') return undefined;
  if (kind === 'public') return protocol === 'https:' ? undefined : plainHttpRefusal(host);
  return new TributaryError(
    'target_refused',
    `${host} is not a public address. To reach it, the operator must add its address to TRIBUTARY_ALLOW_TARGETS.`,
  );
}

const plainHttpRefusal = (host: string) =>
  new TributaryError(
    'target_refused',
    `Plain http to ${host} is refused. Use https, or have the operator add its address to TRIBUTARY_ALLOW_TARGETS.`,
  );

/** The messages leave the URL out, since it may hold a password or a token. */
export function parseTarget(url: string | URL): URL {
  const target = URL.parse(String(url));
  if (!target || (target.protocol !== 'https:' && target.protocol !== 'http:')) {
    throw new TributaryError('invalid_url', 'The URL must be absolute and start with https:// or http://.');
  }
  if (target.username || target.password) {
    throw new TributaryError('invalid_url', 'The URL must not hold a user name or password.');
  }
  return target;
}

/** Refuses what can be told from the URL alone. It is a courtesy: the guard proper runs on connecting. */
export function checkTarget(url: string | URL, allowList: AllowList): void {
  const { hostname, protocol } = parseTarget(url);
  const host = hostname.startsWith('[') ? hostname.slice(1, -1) : hostname;
  let refusal: Error | undefined;
  if (isIP(host)) {
    refusal = refusalOf(host, host, protocol, allowList);
  } else if (allowList.length === 0) {
    if (/(^|\.)localhost\.?$/.test(host)) refusal = refusalOf(host, '127.0.0.1', protocol, allowList);
    else if (protocol === 'http:') refusal = plainHttpRefusal(host);
  }
  if (refusal) throw refusal;
}
