import { hashRef } from '../../shared/hash.ts';
import {
  addSigner,
  countersign,
  EVENT_TYPES,
  MAX_SIGNERS,
  signTransaction,
  transactionId,
  verifiedSigners,
  type AtribRecord,
  type LoggedRecord,
} from '../../shared/records/index.ts';
import type { Draft } from './draft.ts';
import { hasTrustedSigner, type Trust } from './trust.ts';

/** The versions of one transaction, in log order. */
export interface Candidate {
  readonly id: string;
  readonly versions: LoggedRecord[];
}

/** The log refuses a record dated much further ahead. */
const MAX_AHEAD_MS = 4 * 60_000;

export function transactionsAmong(records: readonly LoggedRecord[]): Candidate[] {
  const byId = new Map<string, Candidate>();
  for (const entry of records.filter(({ record }) => record.event_type === EVENT_TYPES.transaction)) {
    const id = transactionId(entry.record);
    const candidate = byId.get(id) ?? { id, versions: [] };
    candidate.versions.push(entry);
    byId.set(id, candidate);
  }
  return [...byId.values()];
}

export const contentIdOf = ({ versions }: Candidate): string => versions[0]!.record.content_id;

const fits = (draft: Draft, candidate: Candidate) => draft.summary.content_ids.includes(contentIdOf(candidate));

/** The merchant never signs a transaction that does not fit, so a strict one could wait for a second signer for ever. */
function wouldHoldMoneyBack({ merchant: { settings } }: Draft, { versions }: Candidate): boolean {
  if (!settings.require_cross_attestation) return false;
  const signers = verifiedSigners(versions.map(({ record }) => record));
  return signers.filter((key) => settings.trusted_keys.includes(key)).length < 2;
}

/** Transactions that the sale may adopt, best first. A stranger's is never among them. */
export function adoptable(draft: Draft, candidates: readonly Candidate[], isTrusted: Trust): Candidate[] {
  const named = candidates.filter(({ versions }) => versions.some(({ hash }) => hash === draft.summary.token));
  const trusted = candidates.filter(({ versions }) => hasTrustedSigner(isTrusted, draft.merchant, versions));
  // A tool's own transaction names the tool rather than the order, so it never fits. Alone, it is unmistakable.
  const alone = trusted.length === 1 && !wouldHoldMoneyBack(draft, trusted[0]!) ? trusted : [];
  return [...named, ...trusted.filter((candidate) => fits(draft, candidate)), ...alone];
}

export const isEvidentlyOwn = (draft: Draft, candidate: Candidate): boolean =>
  fits(draft, candidate) || candidate.versions.some(({ hash }) => hash === draft.summary.token);

/** The version to settle on: with the merchant's signature added, if the transaction is evidently about this sale. */
export function countersigned(draft: Draft, candidate: Candidate): AtribRecord {
  const { signer } = draft.merchant;
  const records = candidate.versions.map(({ record }) => record);
  const signed = records.find((record) => verifiedSigners([record]).includes(signer.publicKey));
  const open = records.find(({ signers = [] }) => signers.length > 0 && signers.length < MAX_SIGNERS);
  return signed ?? (open && fits(draft, candidate) ? addSigner(open, countersign(open, signer)) : records[0]!);
}

/** The same facts give the same record, so a batch that is run again logs nothing new. */
export function emitTransaction({ merchant, order_key, summary, progress, context_id }: Draft): AtribRecord {
  const { content_ids, token, occurred_at, received_at } = summary;
  const session_token = summary.session_token ?? progress.named?.session_token;
  return signTransaction(
    {
      content_id: content_ids[0],
      context_id: context_id!,
      timestamp: occurred_at >= 0 && occurred_at <= received_at + MAX_AHEAD_MS ? occurred_at : received_at,
      // Keeps apart two sales at one URL in one millisecond.
      args_hash: hashRef(`${merchant.id} ${order_key}`),
      ...(token && { chain_root: token }),
      ...(session_token && { session_token }),
    },
    merchant.signer,
  );
}
