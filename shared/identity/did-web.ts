import { PUBLIC_KEY } from '../ed25519.ts';
import { isObject, printable, type JsonObject } from '../json.ts';
import { fetchJson, type FetchOptions } from './fetch-json.ts';
import { decodeBase58, decodeMultibase, DidError, usableKey } from './key-encoding.ts';

const HOST = /^[a-z0-9.-]{1,253}(%3A\d{1,5})?$/i;
const PATH_SEGMENT = /^([\w.-]|%[0-9a-f]{2})+$/i;
const DOT_SEGMENT = /^(\.|%2e){1,2}$/i;
const MAX_DID_LENGTH = 2048;

function documentUrl(did: string): string {
  const [host = '', ...path] = did.length > MAX_DID_LENGTH ? [] : did.slice('did:web:'.length).split(':');
  const url = `https://${host.replace(/%3A/i, ':')}/${path.join('/') || '.well-known'}/did.json`;
  const plainPath = path.every((segment) => PATH_SEGMENT.test(segment) && !DOT_SEGMENT.test(segment));
  if (!HOST.test(host) || !plainPath || !URL.canParse(url)) {
    throw new DidError('did_not_found', 'Write a did:web as did:web:host, did:web:host%3Aport or did:web:host:path.');
  }
  return new URL(url).href;
}

/** Each reads one form of Ed25519 key from a verification method, in the order of preference. */
const KEY_FORMS: readonly ((method: JsonObject) => Buffer | undefined)[] = [
  ({ type, publicKeyMultibase }) => {
    // A Multikey may hold any type of key; every Ed25519 one begins z6Mk.
    const multikey =
      type === 'Multikey' && typeof publicKeyMultibase === 'string' && publicKeyMultibase.startsWith('z6Mk');
    if (type !== 'Ed25519VerificationKey2020' && !multikey) return undefined;
    return typeof publicKeyMultibase === 'string' ? usableKey(decodeMultibase(publicKeyMultibase)) : undefined;
  },
  ({ type, publicKeyBase58 }) => {
    if (type !== 'Ed25519VerificationKey2018' || typeof publicKeyBase58 !== 'string') return undefined;
    return usableKey(decodeBase58(publicKeyBase58));
  },
  ({ publicKeyJwk: jwk }) => {
    if (!isObject(jwk) || jwk.kty !== 'OKP' || jwk.crv !== 'Ed25519') return undefined;
    if (typeof jwk.x !== 'string' || !PUBLIC_KEY.test(jwk.x)) {
      throw new DidError('key_extraction_failed', 'The "x" of publicKeyJwk must be 43 base64url characters.');
    }
    return usableKey(Buffer.from(jwk.x, 'base64url'));
  },
];

function preferredKey(methods: readonly JsonObject[]): { key: Buffer; method: JsonObject } {
  for (const read of KEY_FORMS) {
    for (const method of methods) {
      const key = read(method);
      if (key) return { key, method };
    }
  }
  if (methods.some(({ type }) => typeof type === 'string' && type.startsWith('Ed25519'))) {
    throw new DidError(
      'key_extraction_failed',
      'The Ed25519 verification method holds no key in the form of its type.',
    );
  }
  throw new DidError('key_type_unsupported', 'The DID document has no Ed25519 key.');
}

export async function resolveDidWeb(did: string, { fetch, timeoutMs = 10_000 }: FetchOptions) {
  const url = documentUrl(did);
  const fetched = await fetchJson(url, { fetch, timeoutMs, maxBytes: 65_536, mayRedirectTo: () => true });
  if (fetched.outcome !== 'found') {
    throw new DidError('did_not_found', `Could not read ${url}: ${fetched.reason}`, { cause: fetched });
  }
  const { document } = fetched;
  // Without this, a redirect or a copied file would lend one identity's key to another.
  if (!isObject(document) || !isIdOf(document.id, url)) {
    throw new DidError('key_extraction_failed', `The "id" of the document at ${url} must be ${did}.`);
  }
  const methods = Array.isArray(document.verificationMethod) ? document.verificationMethod.filter(isObject) : [];
  if (methods.length === 0) {
    throw new DidError('key_extraction_failed', `The document at ${url} lists no verificationMethod.`);
  }
  const { key, method } = preferredKey(methods);
  return { key, url: fetched.url, key_id: typeof method.id === 'string' ? printable(method.id) : undefined };
}

/** Compares by location, so that the case of the host or of `%3A` does not matter. */
function isIdOf(id: unknown, url: string): boolean {
  try {
    return typeof id === 'string' && id.startsWith('did:web:') && documentUrl(id) === url;
  } catch {
    return false;
  }
}
