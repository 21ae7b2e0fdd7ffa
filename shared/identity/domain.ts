const DOMAIN = /^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z][a-z0-9-]{0,61}[a-z0-9]$/;

/** A lowercase DNS name of two or more labels, which rules out IP addresses and `localhost`. */
export const isDomain = (text: unknown): text is string =>
  typeof text === 'string' && text.length <= 253 && DOMAIN.test(text);

export const normalizeDomain = (text: string): string => text.trim().toLowerCase().replace(/\.$/, '');

/** Whether the host is the domain or beneath it. Parents and siblings are strangers: agent/1 has no suffix list. */
export function isSameDomain(host: string, domain: string): boolean {
  const [inner, outer] = [normalizeDomain(host), normalizeDomain(domain)];
  return outer !== '' && (inner === outer || inner.endsWith(`.${outer}`));
}

/** The host of an https URL that has a DNS name, no userinfo and no port. */
export function cleanUrlHost(text: unknown): string | undefined {
  // The URL parser forgives spaces, backslashes and missing slashes, where other parsers would see another host.
  if (typeof text !== 'string' || !/^https:\/\/[^/]/i.test(text) || /[\s\\\p{Cc}]/u.test(text)) return undefined;
  if (!URL.canParse(text)) return undefined;
  const { username, password, port, hostname } = new URL(text);
  const host = normalizeDomain(hostname);
  return !username && !password && !port && isDomain(host) ? host : undefined;
}
