import { createPublicKey, type KeyObject } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { isObject, type JsonObject } from '../json.ts';
import { LIMITS } from './limits.ts';

export interface Es256Jwk extends JsonObject {
  readonly x: string;
  readonly y: string;
}

const isCoordinate = (value: unknown) => typeof value === 'string' && /^[\w-]{43}$/.test(value);

/** A public P-256 key whose own metadata lets it verify ES256 (§11). */
export function isEs256Jwk(jwk: unknown): jwk is Es256Jwk {
  return (
    isObject(jwk) &&
    jwk.kty === 'EC' &&
    jwk.crv === 'P-256' &&
    isCoordinate(jwk.x) &&
    isCoordinate(jwk.y) &&
    jwk.d === undefined &&
    (jwk.alg === undefined || jwk.alg === 'ES256') &&
    (jwk.use === undefined || jwk.use === 'sig') &&
    (jwk.key_ops === undefined || (Array.isArray(jwk.key_ops) && jwk.key_ops.includes('verify')))
  );
}

/** An import costs as much as a signature check. Node 20 imports a JWK in about half the time of DER or raw bytes. */
function cachedImporter(max: number): (jwk: Es256Jwk) => KeyObject | undefined {
  const cache = new LRUCache<string, KeyObject>({ max });
  return ({ x, y }) => {
    const point = x + y;
    let key = cache.get(point);
    if (key) return key;
    try {
      key = createPublicKey({ key: { kty: 'EC', crv: 'P-256', x, y }, format: 'jwk' });
    } catch {
      return undefined; // The point is not on the curve.
    }
    cache.set(point, key);
    return key;
  };
}

// Two caches, so that a stream of one-off user and agent keys cannot push the trust roots out.
export const importRootKey = cachedImporter(1024);
export const importHolderKey = cachedImporter(256);

/** The key to which a credential or open mandate delegates. */
export function confirmationKey(claims: JsonObject | undefined): Es256Jwk | undefined {
  const cnf = claims?.cnf;
  return isObject(cnf) && isEs256Jwk(cnf.jwk) ? cnf.jwk : undefined;
}

/** The trusted keys that may have signed under this `kid`. Where either side has no `kid`, the signature decides. */
export function rootKeysFor(roots: readonly unknown[], kid: unknown): KeyObject[] {
  const keys = [];
  for (const jwk of roots) {
    if (!isObject(jwk) || (kid !== undefined && jwk.kid !== undefined && jwk.kid !== kid)) continue;
    const key = isEs256Jwk(jwk) && importRootKey(jwk);
    if (key) keys.push(key);
  }
  return keys;
}

export type KeySet = { readonly keys: readonly Es256Jwk[] } | { readonly problem: string };

/** §11 refuses a whole JWKS for one bad entry, used or not. */
export function readKeySet(jwks: unknown): KeySet {
  const keys = isObject(jwks) ? jwks.keys : jwks;
  if (!Array.isArray(keys) || keys.length > LIMITS.keys) return { problem: 'jwks_invalid' };
  if (keys.length === 0) return { problem: 'jwks_empty' };
  if (!keys.every(isEs256Jwk)) return { problem: 'jwks_key_unsupported' };
  const kids = keys.map((jwk) => jwk.kid).filter((kid) => kid !== undefined);
  return new Set(kids).size === kids.length ? { keys } : { problem: 'jwks_duplicate_kid' };
}
