import { isObject, type JsonObject } from '../json.ts';
import { decodeJson, digestOf, parseJwt, type Jwt } from './jwt.ts';
import { enforceLimit } from './limits.ts';

export interface Disclosure {
  readonly text: string;
  readonly digest: string;
  /** Undefined for an array element. */
  readonly name: string | undefined;
  readonly value: unknown;
  used: boolean;
}

export interface SdJwt {
  readonly text: string;
  readonly jwt: Jwt;
  /** Node's name for `_sd_alg`. */
  readonly algorithm: string;
  readonly disclosures: ReadonlyMap<string, Disclosure>;
  /** The payload with disclosures in place. Digests without a disclosure stay, so that withholding can be seen. */
  readonly claims: JsonObject;
  /** The structural faults that §11 names, as endings of finding codes. */
  readonly problems: readonly string[];
  /** Any other breach of RFC 9901. */
  readonly nonconformity: string | undefined;
}

export const SHA_256_ONLY: ReadonlyMap<unknown, string> = new Map([['sha-256', 'sha256']]);
export const ANY_SHA_2: ReadonlyMap<unknown, string> = new Map([
  ...SHA_256_ONLY,
  ['sha-384', 'sha384'],
  ['sha-512', 'sha512'],
]);

/** The digest that an array element stands for, if it is a placeholder. */
function placeholderDigest(element: unknown): string | undefined {
  const digest = isObject(element) ? element['...'] : undefined;
  return typeof digest === 'string' ? digest : undefined;
}

export const isWithheld = (element: unknown): boolean => placeholderDigest(element) !== undefined;

export const withholdsClaims = (claims: JsonObject): boolean => Array.isArray(claims._sd) && claims._sd.length > 0;

export function readDisclosure(text: string, algorithm: string): Disclosure | undefined {
  const parts = decodeJson(text);
  if (!Array.isArray(parts) || typeof parts[0] !== 'string') return undefined;
  const name: unknown = parts.length === 3 ? parts[1] : undefined;
  if (parts.length !== 2 && typeof name !== 'string') return undefined;
  return {
    text,
    digest: digestOf(text, algorithm),
    name: name as string | undefined,
    value: parts.at(-1),
    used: false,
  };
}

/** Undefined if the JWT or a disclosure cannot be decoded. The signature is not checked here. */
export function parseSdJwt(text: string, algorithms: ReadonlyMap<unknown, string>): SdJwt | undefined {
  const [compact = '', ...encoded] = text.split('~');
  const terminated = encoded.at(-1) === '';
  if (terminated) encoded.pop();
  enforceLimit('disclosures', encoded.length);
  const jwt = parseJwt(compact);
  if (!jwt) return undefined;

  const resolver = new Resolver();
  const { disclosures, problems } = resolver;
  const supported = algorithms.get(jwt.payload._sd_alg ?? 'sha-256');
  const algorithm = supported ?? 'sha256';
  if (!supported) problems.push('sd_alg_unsupported');
  for (const part of encoded) {
    const disclosure = readDisclosure(part, algorithm);
    if (!disclosure) return undefined;
    if (disclosures.has(disclosure.digest)) resolver.problem('disclosure_duplicate');
    disclosures.set(disclosure.digest, disclosure);
  }

  const claims = resolver.resolveObject(jwt.payload, 0);
  for (const { used } of disclosures.values()) if (!used) resolver.problem('disclosure_digest_mismatch');
  const nonconformity = terminated ? resolver.nonconformity : 'The SD-JWT does not end in "~".';
  return { text, jwt, algorithm, disclosures, claims, problems, nonconformity };
}

/**
 * Puts disclosures in place, copying only what changes. Unlike RFC 9901 it lets a digest appear in several places,
 * because every VI L2 does that; the expansion limit keeps such sharing from growing exponentially.
 */
class Resolver {
  readonly disclosures = new Map<string, Disclosure>();
  readonly problems: string[] = [];
  nonconformity: string | undefined;
  private expanded = 0;

  problem(ending: string): void {
    if (!this.problems.includes(ending)) this.problems.push(ending);
  }

  resolveObject(source: JsonObject, depth: number): JsonObject {
    let copy: Record<string, unknown> | undefined;
    for (const name in source) {
      const member = source[name];
      if (typeof member !== 'object' || name === '_sd') continue;
      const resolved = this.resolve(member, depth + 1);
      // The spread makes `__proto__` an own property of the copy, so assigning to it sets no prototype.
      if (resolved !== member) (copy ??= { ...source })[name] = resolved;
    }
    if (source._sd !== undefined) this.addNamedClaims((copy ??= { ...source }), source._sd, depth);
    if (depth === 0) this.refuseRepeats(delegatedDigests(source));
    return copy ?? source;
  }

  private resolve(value: unknown, depth: number): unknown {
    if (typeof value !== 'object' || value === null) return value;
    enforceLimit('nesting', depth);
    return Array.isArray(value) ? this.resolveArray(value, depth) : this.resolveObject(value as JsonObject, depth);
  }

  private resolveArray(source: readonly unknown[], depth: number): readonly unknown[] {
    let copy: unknown[] | undefined;
    for (let index = 0; index < source.length; index++) {
      const element = source[index];
      const digest = placeholderDigest(element);
      const disclosure = digest === undefined ? undefined : this.disclosures.get(digest);
      if (disclosure?.name !== undefined) {
        this.nonconformity = 'A named disclosure is used as an array element.';
        continue;
      }
      const resolved = disclosure ? this.place(disclosure, depth) : this.resolve(element, depth + 1);
      if (resolved !== element) (copy ??= [...source])[index] = resolved;
    }
    return copy ?? source;
  }

  private addNamedClaims(target: Record<string, unknown>, digests: unknown, depth: number): void {
    const withheld: string[] = [];
    target._sd = withheld;
    if (!Array.isArray(digests) || !digests.every((digest) => typeof digest === 'string')) {
      this.nonconformity = '"_sd" is not a list of digests.';
      return;
    }
    this.refuseRepeats(digests);
    for (const digest of digests) {
      const disclosure = this.disclosures.get(digest);
      if (!disclosure) {
        withheld.push(digest);
        continue;
      }
      disclosure.used = true;
      const { name } = disclosure;
      // VI lists array elements in `_sd` as well. They add no claim there.
      if (name === undefined) continue;
      if (name === '...' || Object.hasOwn(target, name)) {
        this.nonconformity = 'A disclosure has a reserved name, or that of another claim.';
        continue;
      }
      const value = this.place(disclosure, depth);
      Object.defineProperty(target, name, { value, enumerable: true, writable: true, configurable: true });
    }
  }

  private place(disclosure: Disclosure, depth: number): unknown {
    disclosure.used = true;
    this.expanded += disclosure.text.length;
    enforceLimit('expansion', this.expanded);
    return this.resolve(disclosure.value, depth + 1);
  }

  private refuseRepeats(digests: readonly (string | undefined)[]): void {
    const listed = digests.filter((digest) => digest !== undefined);
    if (listed.length > 1 && new Set(listed).size < listed.length) this.problem('disclosure_digest_duplicate');
  }
}

/** For each element of `delegate_payload`, the digest that placed it, or undefined where it is written inline. */
export function delegatedDigests(payload: JsonObject): (string | undefined)[] {
  return Array.isArray(payload.delegate_payload) ? payload.delegate_payload.map(placeholderDigest) : [];
}
