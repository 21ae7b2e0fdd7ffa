import { base58 } from '@scure/base';
import { isUsablePublicKey, PUBLIC_KEY } from '../ed25519.ts';
import { TributaryError } from '../errors.ts';

export class DidError extends TributaryError<
  'did_not_found' | 'key_type_unsupported' | 'key_extraction_failed' | 'method_unsupported'
> {}

export const HEX_KEY = /^[0-9a-f]{64}$/i;

const ED25519_MULTICODEC = Buffer.from([0xed, 0x01]);
// Decoding base58 takes quadratic time. This still holds an RSA key, so that one is refused by its type.
const MAX_BASE58_LENGTH = 1024;

export function usableKey(key: Buffer): Buffer {
  if (key.length !== 32) {
    throw new DidError('key_extraction_failed', `An Ed25519 key has 32 bytes; this one has ${key.length}.`);
  }
  if (!isUsablePublicKey(key)) {
    throw new DidError('key_extraction_failed', 'The key is off the Ed25519 curve or of small order.');
  }
  return key;
}

export function decodeBase58(text: string): Buffer {
  if (text.length > MAX_BASE58_LENGTH) throw new DidError('key_extraction_failed', 'The key is too long.');
  try {
    return Buffer.from(base58.decode(text));
  } catch (cause) {
    throw new DidError('key_extraction_failed', 'The key is not base58btc.', { cause });
  }
}

export function decodeMultibase(text: string): Buffer {
  if (!text.startsWith('z')) throw new DidError('key_extraction_failed', 'A multibase key must begin with "z".');
  const bytes = decodeBase58(text.slice(1));
  // The prefix comes before the length: a key of another type has another length too.
  if (!ED25519_MULTICODEC.equals(bytes.subarray(0, 2))) {
    throw new DidError('key_type_unsupported', 'Only Ed25519 keys (multicodec prefix ed01) are supported.');
  }
  return bytes.subarray(2);
}

export const keyToMultibase = (key: Buffer): string => `z${base58.encode(Buffer.concat([ED25519_MULTICODEC, key]))}`;

/** A public key as 32 bytes, 64 hex digits or base64url. */
export type KeyInput = Uint8Array | string;

export function keyBytes(key: KeyInput): Buffer {
  const bytes = typeof key === 'string' ? decodeKeyText(key.trim()) : Buffer.from(key);
  if (bytes.length !== 32 || !isUsablePublicKey(bytes)) {
    throw new TributaryError(
      'invalid_key',
      'This is not an Ed25519 public key: it is off the curve or of small order.',
    );
  }
  return bytes;
}

export function decodeKeyText(text: string): Buffer {
  if (HEX_KEY.test(text)) return Buffer.from(text, 'hex');
  if (PUBLIC_KEY.test(text.replace(/=$/, ''))) return Buffer.from(text, 'base64url');
  throw new TributaryError('invalid_key', 'Give an Ed25519 public key as 43 base64url characters or 64 hex digits.');
}
