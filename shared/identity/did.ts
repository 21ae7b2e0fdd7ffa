import { PUBLIC_KEY } from '../ed25519.ts';
import { sha256Hex } from '../hash.ts';
import { resolveDidWeb } from './did-web.ts';
import type { FetchOptions } from './fetch-json.ts';
import {
  decodeKeyText,
  decodeMultibase,
  DidError,
  HEX_KEY,
  keyBytes,
  keyToMultibase,
  usableKey,
  type KeyInput,
} from './key-encoding.ts';

export interface ResolvedDid {
  /** The 32 bytes of the Ed25519 key. */
  readonly public_key: Buffer;
  readonly method: 'key' | 'web' | 'aps';
  /** `url` and `key_id` say where a did:web key was found. */
  readonly metadata: { did: string; sender_id: string; url?: string; key_id?: string };
}

/** Resolves did:key, did:aps and did:web (DID Resolution v1.0). Rejects with a `DidError`. */
export async function resolveDid(did: string, options: FetchOptions = {}): Promise<ResolvedDid> {
  const method = methodOf(did);
  const { key, ...source } = method === 'web' ? await resolveDidWeb(did, options) : { key: publicKeyFromDid(did) };
  return { public_key: key, method, metadata: { did, sender_id: senderIdOf(key), ...source } };
}

/** The canonical base64url key for a DID, a base64url key or a hex key. Rejects with a DID code or `invalid_key`. */
export async function resolveKey(text: string, options: FetchOptions = {}): Promise<string> {
  const key = text.includes(':') ? (await resolveDid(text.trim(), options)).public_key : keyBytes(text);
  return key.toString('base64url');
}

/** The key inside a did:key or did:aps, which need no network. */
export const publicKeyFromDid = (did: string): Buffer => usableKey(decodeDid(did));

/**
 * The base64url spelling of a key, did:key or did:aps, for comparing. It leaves out the curve check, which costs more
 * than checking a signature, so a key to be stored goes through `resolveKey`.
 */
export function comparableKey(text: string): string {
  return (text.includes(':') ? decodeDid(text) : decodeKeyText(text)).toString('base64url');
}

/** As `comparableKey`, for fields that may hold a free-form name instead. */
export function keyNamedBy(text: string): string | undefined {
  try {
    const key = comparableKey(text);
    // A name of 43 letters would read as base64url.
    return PUBLIC_KEY.test(key) && !PUBLIC_KEY.test(text) ? key : undefined;
  } catch {
    return undefined;
  }
}

function decodeDid(did: string): Buffer {
  const method = methodOf(did);
  if (method === 'web') throw new DidError('method_unsupported', 'A did:web holds no key. Resolve it first.');
  const id = did.slice(`did:${method}:`.length);
  return method === 'aps' && HEX_KEY.test(id) ? Buffer.from(id, 'hex') : decodeMultibase(id);
}

function methodOf(did: unknown): ResolvedDid['method'] {
  const method = typeof did === 'string' ? /^did:(key|web|aps):/.exec(did)?.[1] : undefined;
  if (!method) throw new DidError('method_unsupported', 'Give a DID that begins did:key:, did:web: or did:aps:.');
  return method as ResolvedDid['method'];
}

export function createDid(key: KeyInput, method: 'key' | 'aps' = 'key'): string {
  return `did:${method}:${keyToMultibase(keyBytes(key))}`;
}

/** The DID document of a did:aps or did:key. */
export function didDocument(did: string) {
  const publicKeyMultibase = keyToMultibase(publicKeyFromDid(did));
  const id = `${did}#${methodOf(did) === 'aps' ? 'key-1' : publicKeyMultibase}`;
  return {
    '@context': ['https://www.w3.org/ns/did/v1', 'https://w3id.org/security/suites/ed25519-2020/v1'],
    id: did,
    controller: did,
    verificationMethod: [{ id, type: 'Ed25519VerificationKey2020', controller: did, publicKeyMultibase }],
    authentication: [id],
    assertionMethod: [id],
    capabilityDelegation: [id],
  };
}

const senderIdOf = (key: Buffer): string => sha256Hex(key).slice(0, 32);

/** The first 16 bytes of the key's SHA-256, as hex (§4). */
export const senderId = (key: KeyInput): string => senderIdOf(keyBytes(key));
