import { sha256 } from '../hash.ts';

// RFC 6962 §2.1.

export const HASH_BYTES = 32;

export const EMPTY_ROOT = sha256('');

const LEAF_PREFIX = Buffer.of(0);
const nodeInput = Buffer.alloc(1 + 2 * HASH_BYTES, 1);

export const leafHash = (entry: Buffer): Buffer => sha256(Buffer.concat([LEAF_PREFIX, entry]));

export function nodeHash(left: Buffer, right: Buffer): Buffer {
  nodeInput.set(left, 1);
  nodeInput.set(right, 1 + HASH_BYTES);
  return sha256(nodeInput);
}

/** One hash out of several laid end to end, if it is there. */
export function hashAt(hashes: Buffer, position: number): Buffer | undefined {
  const hash = hashes.subarray(position * HASH_BYTES, (position + 1) * HASH_BYTES);
  return hash.length === HASH_BYTES ? hash : undefined;
}

const BASE64_HASH = /^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$/;

/** Accepts only the one spelling that a log writes. */
export const decodeHash = (text: string): Buffer | undefined =>
  BASE64_HASH.test(text) ? Buffer.from(text, 'base64') : undefined;

export const toBase64 = (hash: Buffer): string => hash.toString('base64');
