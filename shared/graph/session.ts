import { TributaryError } from '../errors.ts';
import { printable } from '../json.ts';
import { EVENT_TYPES, gapNodeId, type AtribRecord, type GapNode, type LoggedRecord } from '../records/index.ts';

export type Gap = Pick<GapNode, 'tool_url' | 'tool_name' | 'context_id' | 'timestamp'>;

export const isTransactionOf = (contextId: string, record: AtribRecord): boolean =>
  record.event_type === EVENT_TYPES.transaction && record.context_id === contextId;

/** The context's transaction with this record hash, or without an id its first. */
export function findTransaction(contextId: string, entries: readonly LoggedRecord[], id?: string): LoggedRecord {
  const found = entries.find(({ record, hash }) => isTransactionOf(contextId, record) && (id ?? hash) === hash);
  if (found) return found;
  const missing = id === undefined ? 'no transaction' : `no transaction ${id}`;
  throw new TributaryError(
    'no_transaction',
    printable(`The records hold ${missing} in context ${contextId}. Shares need a closed session (§8.1).`),
  );
}

/** A revocation from another context counts, but is no node. */
export const isForeignRevocation = (contextId: string, record: AtribRecord): boolean =>
  record.context_id !== contextId && record.event_type === EVENT_TYPES.key_revocation;

/**
 * The records in one transaction's graph: its context and whatever carries its session token, less every
 * other transaction. The calculation and the pinned graph must agree on this, or verifiers get other shares.
 */
export function recordsOfSale(entries: readonly LoggedRecord[], transaction: LoggedRecord): LoggedRecord[] {
  const { context_id, session_token } = transaction.record;
  return entries.filter(({ record, hash }) => {
    if (record.event_type === EVENT_TYPES.transaction) return hash === transaction.hash;
    if (record.context_id === context_id) return true;
    return Boolean(session_token) && record.session_token === session_token && !isForeignRevocation(context_id, record);
  });
}

/** The context's gap nodes by id. Repeated calls share an id; the earliest stands for them, whatever the order. */
export function distinctGaps(contextId: string, gaps: readonly Gap[] = []): Map<string, Gap> {
  const byId = new Map<string, Gap>();
  for (const gap of gaps) {
    if (gap.context_id !== contextId) continue;
    const id = gapNodeId(gap);
    if (gap.timestamp < (byId.get(id)?.timestamp ?? Infinity)) byId.set(id, gap);
  }
  return byId;
}
