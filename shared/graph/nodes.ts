import {
  EVENT_TYPES,
  genesisRoot,
  recordHash,
  revocationsOf,
  verificationState,
  type AtribRecord,
  type LoggedRecord,
  type Revocations,
  type VerificationState,
} from '../records/index.ts';
import { distinctGaps, findTransaction, isForeignRevocation, recordsOfSale, type Gap } from './session.ts';

/** What a claim pointed at, on the dangling node and edge that stand in for a record outside the graph. */
export interface Unresolved {
  readonly reference_status: 'unresolved';
  readonly reference_hash?: string;
  readonly reference_token?: string;
}

/** Core §3.5.2, with `event_type` as the short label that atrib's verifier expects. */
export interface GraphNode extends Partial<Unresolved> {
  readonly id: string;
  readonly event_type: string;
  readonly event_type_uri: string | null;
  readonly content_id: string | null;
  readonly creator_key: string | null;
  readonly chain_root: string | null;
  readonly context_id: string;
  readonly timestamp: number;
  readonly log_index: number | null;
  readonly verification_state: VerificationState;
  readonly is_genesis: boolean;
}

export interface NodesInput {
  readonly context_id: string;
  /** Trusted: their signatures were checked on admission. Bare records have no log index, and revoke by position. */
  readonly records: readonly AtribRecord[] | readonly LoggedRecord[];
  readonly gap_nodes?: readonly Gap[];
  /** By default, those among `records`. */
  readonly revocations?: Revocations;
  /** Keeps only the records that this transaction's shares are calculated from. */
  readonly transaction_id?: string;
}

/** A node, and the record behind it unless it is a gap node. */
export interface Member {
  readonly node: GraphNode;
  readonly record?: AtribRecord;
}

const LABELS = new Map<string, string>(
  Object.entries(EVENT_TYPES)
    // Core §3.2.1 has no node type for a revocation.
    .filter(([label]) => label !== 'key_revocation')
    .map(([label, uri]) => [uri, label]),
);

export const unsignedNode = (id: string, event_type: string, context_id: string, timestamp: number): GraphNode => ({
  id,
  event_type,
  event_type_uri: null,
  content_id: null,
  creator_key: null,
  chain_root: null,
  context_id,
  timestamp,
  log_index: null,
  verification_state: 'unsigned',
  is_genesis: false,
});

const isBare = (item: AtribRecord | LoggedRecord): item is AtribRecord => 'spec_version' in item;

/** Oldest first, then by id. */
export function membersOf(input: NodesInput): Member[] {
  const { context_id, records, transaction_id } = input;
  const logged = !records.some(isBare);
  const all = records.map((item, log_index) =>
    isBare(item) ? { record: item, hash: recordHash(item), log_index } : item,
  );
  const revocations = input.revocations ?? revocationsOf(all);
  const entries =
    transaction_id === undefined
      ? all.filter(({ record }) => !isForeignRevocation(context_id, record))
      : recordsOfSale(all, findTransaction(context_id, all, transaction_id));

  const contexts = new Set(entries.map(({ record }) => record.context_id));
  const roots = new Map([...contexts].map((context) => [context, genesisRoot(context)]));
  const members = new Map<string, Member>();
  for (const entry of entries) {
    const { record, hash } = entry;
    if (members.has(hash)) continue;
    const node = {
      id: hash,
      event_type: LABELS.get(record.event_type) ?? 'extension',
      event_type_uri: record.event_type,
      content_id: record.content_id,
      creator_key: record.creator_key,
      chain_root: record.chain_root,
      context_id: record.context_id,
      timestamp: record.timestamp,
      log_index: logged ? entry.log_index : null,
      verification_state: verificationState(entry, revocations, logged ? 'log_committed' : 'signature_valid'),
      is_genesis: record.chain_root === roots.get(record.context_id),
    };
    members.set(hash, { node, record });
  }
  for (const [id, gap] of distinctGaps(context_id, input.gap_nodes)) {
    members.set(id, { node: unsignedNode(id, 'gap_node', context_id, gap.timestamp) });
  }
  return [...members.values()].sort((a, b) => a.node.timestamp - b.node.timestamp || (a.node.id < b.node.id ? -1 : 1));
}

/** The graph's nodes without its edges, and so without dangling nodes. */
export const graphNodes = (input: NodesInput): GraphNode[] => membersOf(input).map(({ node }) => node);
