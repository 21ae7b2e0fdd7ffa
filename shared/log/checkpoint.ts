import { type Signer, verifySignature } from '../ed25519.ts';
import { TributaryError } from '../errors.ts';
import { sha256 } from '../hash.ts';
import { decodeHash, toBase64 } from './hashing.ts';
import { isCount } from './position.ts';
import type { TreeState } from './verify.ts';

// Core §2.4: a C2SP checkpoint inside a signed note. Public keys are passed as unpadded base64url.

export interface Checkpoint extends TreeState {
  /** The log's name: its URL without the scheme. */
  readonly origin: string;
}

const ED25519 = Buffer.of(1);
const KEY_ID_BYTES = 4;
const ORIGIN = /^[^\s+\p{Cc}]+$/u;
const SIZE = /^(0|[1-9]\d*)$/;

/** Room for witnesses' cosignatures, while bounding the work that one note can ask for. */
const MAX_SIGNATURE_LINES = 100;

const typedKey = (publicKey: string): Buffer => Buffer.concat([ED25519, Buffer.from(publicKey, 'base64url')]);

export const logKeyId = (origin: string, publicKey: string): Buffer =>
  sha256(Buffer.concat([Buffer.from(`${origin}\n`), typedKey(publicKey)])).subarray(0, KEY_ID_BYTES);

/** The text served at `log-pubkey` (core §2.4.2). */
export const formatLogPublicKey = (origin: string, publicKey: string): string =>
  `${origin}+${logKeyId(origin, publicKey).toString('hex')}+${toBase64(typedKey(publicKey))}`;

const invalid = (problem: string) => new TributaryError('invalid_checkpoint', `The checkpoint ${problem}.`);

export function signCheckpoint({ origin, size, root }: Checkpoint, signer: Signer): string {
  if (!ORIGIN.test(origin)) throw invalid('needs an origin without spaces or a plus sign');
  const body = `${origin}\n${size}\n${toBase64(root)}\n`;
  const signature = Buffer.concat([logKeyId(origin, signer.publicKey), signer.sign(body)]);
  return `${body}\n— ${origin} ${toBase64(signature)}\n`;
}

/** Reads a note that this key has signed, or throws `invalid_checkpoint`. Others' signatures are passed over. */
export function openCheckpoint(note: string, publicKey: string): Checkpoint {
  const split = note.lastIndexOf('\n\n');
  if (split < 0 || !note.endsWith('\n')) throw invalid('is not a signed note');
  const body = note.slice(0, split + 1);
  const [origin = '', size = '', encodedRoot = ''] = body.split('\n', 3);
  const root = decodeHash(encodedRoot);
  if (!ORIGIN.test(origin) || !SIZE.test(size) || !isCount(Number(size)) || !root) {
    throw invalid('must start with an origin, a tree size and a root hash, each on its own line');
  }

  const keyId = logKeyId(origin, publicKey);
  const prefix = `— ${origin} `;
  const signature = note
    .slice(split + 2)
    .split('\n', MAX_SIGNATURE_LINES)
    .filter((line) => line.startsWith(prefix))
    .map((line) => Buffer.from(line.slice(prefix.length), 'base64'))
    .find((bytes) => keyId.equals(bytes.subarray(0, KEY_ID_BYTES)));
  if (!signature) throw invalid('has no signature by this log key');
  if (!verifySignature(signature.subarray(KEY_ID_BYTES), body, Buffer.from(publicKey, 'base64url'))) {
    throw invalid('has a signature that does not verify');
  }
  return { origin, size: Number(size), root };
}
