import { canonicalKey, PUBLIC_KEY, type Signer, verifySignature } from '../ed25519.ts';
import { TributaryError } from '../errors.ts';
import { hashRef } from '../hash.ts';
import { jcs } from '../json.ts';
import {
  type AtribRecord,
  EVENT_TYPES,
  type RecordFields,
  SIGNATURE,
  type SignerEntry,
  unsignedRecord,
} from './record.ts';

/** Each signer costs a signature check, and anybody with a log URL can submit a record. */
export const MAX_SIGNERS = 16;

/** Core §1.7.6. Neither flag makes the record invalid. */
export interface CrossAttestation {
  readonly signers_count: number;
  readonly signers_valid: number;
  readonly missing: boolean;
  readonly trust_evaluated: boolean;
  readonly signers_trusted?: number;
  readonly sybil_suspected?: boolean;
}

/** The bytes that every party to a transaction signs. */
export function transactionBytes(record: AtribRecord): Buffer {
  const { signature, ...fields } = record;
  return Buffer.from(jcs({ ...fields, signers: [] }));
}

/** Adding a signer changes the record hash but not this: versions that share it are one transaction. */
export const transactionId = (record: AtribRecord): string => hashRef(transactionBytes(record));

const hasSigned = ({ creator_key, signature }: SignerEntry, bytes: Buffer): boolean =>
  PUBLIC_KEY.test(creator_key) &&
  SIGNATURE.test(signature) &&
  verifySignature(Buffer.from(signature, 'base64url'), bytes, Buffer.from(creator_key, 'base64url'));

/** The distinct canonical keys with a good entry in `signers` in any of these versions of one transaction. */
export function verifiedSigners(versions: readonly AtribRecord[]): string[] {
  if (!versions[0]) return [];
  // One version's bytes serve for all, so a signature on some other transaction can never be counted.
  const bytes = transactionBytes(versions[0]);
  const keys = new Set<string>();
  for (const entry of versions.flatMap((version) => version.signers ?? [])) {
    const key = canonicalKey(entry.creator_key);
    if (!keys.has(key) && hasSigned(entry, bytes)) keys.add(key);
  }
  return [...keys];
}

interface CrossAttestationOptions {
  /** How many signer entries there were, good or not. */
  readonly count: number;
  readonly trusted?: Iterable<string>;
  /** Keys that this deployment holds. However many of them signed, they are one party. */
  readonly held?: Iterable<string>;
}

const keySet = (keys: Iterable<string>) => new Set(Array.from(keys, canonicalKey));

export function crossAttestation(
  signerKeys: Iterable<string>,
  { count, trusted, held = [] }: CrossAttestationOptions,
): CrossAttestation {
  const heldKeys = keySet(held);
  const parties = (keys: string[]) => new Set(keys.map((key) => (heldKeys.has(key) ? 'held' : key))).size;
  const signers = [...keySet(signerKeys)];
  const signers_valid = parties(signers);
  const verdict = { signers_count: count, signers_valid, missing: signers_valid < 2 };
  if (!trusted) return { ...verdict, trust_evaluated: false };

  const trustedKeys = keySet(trusted);
  const signers_trusted = parties(signers.filter((key) => trustedKeys.has(key)));
  const sybil_suspected = signers_valid >= 2 && signers_trusted < 2;
  return { ...verdict, trust_evaluated: true, signers_trusted, sybil_suspected };
}

/** A party's own entry for a transaction, to pass to `addSigner`. */
export const countersign = (record: AtribRecord, signer: Signer): SignerEntry => ({
  creator_key: signer.publicKey,
  signature: signer.sign(transactionBytes(record)).toString('base64url'),
});

interface TransactionFields extends Pick<RecordFields, 'content_id' | 'context_id' | 'timestamp' | 'chain_root'> {
  readonly [field: string]: unknown;
}

export function signTransaction(fields: TransactionFields, signer: Signer): AtribRecord {
  const record = unsignedRecord({ ...fields, event_type: EVENT_TYPES.transaction }, signer);
  return { ...record, signature: '', signers: [countersign(record, signer)] };
}

/** A new version with one more signer, or the same record if that key has already signed it. */
export function addSigner(record: AtribRecord, { creator_key, signature }: SignerEntry): AtribRecord {
  if (!record.signers?.length) {
    // Its creator signed other bytes, so a version with `signers` would lack the creator's entry and be invalid.
    throw new TributaryError(
      'not_countersignable',
      'The record has a top-level signature and no `signers`, so no signer can be added to it.',
    );
  }
  const entry = { creator_key: canonicalKey(creator_key), signature };
  const bytes = transactionBytes(record);
  if (!hasSigned(entry, bytes)) {
    throw new TributaryError(
      'invalid_signature',
      'The signature does not verify. Sign the JCS form of the record with `signers: []` and no `signature`.',
    );
  }
  const byKey = (other: SignerEntry) => canonicalKey(other.creator_key) === entry.creator_key;
  if (record.signers.some((other) => byKey(other) && hasSigned(other, bytes))) return record;
  if (record.signers.length >= MAX_SIGNERS) {
    throw new TributaryError('too_many_signers', `A transaction may have at most ${MAX_SIGNERS} signers.`);
  }
  return { ...record, signers: [...record.signers, entry] };
}
