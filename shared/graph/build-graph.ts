import { TributaryError } from '../errors.ts';
import { SPEC_VERSION } from '../records/record.ts';
import {
  chainEdges,
  claimEdges,
  compactSessionEdges,
  fullSessionEdges,
  transactionEdges,
  type EdgeType,
  type Emit,
} from './edges.ts';
import { membersOf, type GraphNode, type Member, type NodesInput, type Unresolved } from './nodes.ts';

export interface GraphEdge extends Partial<Unresolved> {
  readonly type: EdgeType;
  readonly source: string;
  readonly target: string;
  readonly directed: boolean;
  readonly dangling?: true;
  readonly reason?: string;
}

/** The reply of atrib's read API (core §3.5). */
interface Graph {
  readonly spec_version: string;
  readonly context_id: string;
  readonly generated_at: number;
  readonly node_count: number;
  readonly edge_count: number;
  readonly has_transaction: boolean;
  readonly cross_session_count: number;
  readonly nodes: GraphNode[];
  readonly edges: GraphEdge[];
}

export interface GraphInput extends NodesInput {
  /** The time of the reply; 0 if not given. */
  readonly generated_at?: number;
  /** Thins the SESSION edges (core §3.4.1.1). Shares are defined on the full graph. */
  readonly compact?: boolean;
  /** False leaves out both SESSION edge types, whose number grows with the square of the nodes. */
  readonly session_edges?: boolean;
  /**
   * Gives revoked records no edge to a transaction, so that a verifier who ignores `verification_state` still pays
   * them nothing. On by default when there is a `transaction_id`.
   */
  readonly pinned?: boolean;
  /** A larger graph is refused with `graph_too_large`, before any edge is built. */
  readonly maxEdges?: number;
}

const isRevokedLink = (source: GraphNode, target: GraphNode): boolean =>
  target.event_type === 'transaction' && source.verification_state === 'revoked_after_revocation';

function deriveEdges(members: readonly Member[], input: GraphInput, receive: Emit): void {
  const { compact = false, session_edges = true, pinned = input.transaction_id !== undefined } = input;
  const nodes = members.map(({ node }) => node);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const emit: Emit = (type, source, target) => {
    const revoked = isRevokedLink(source, target) || (type === 'SESSION_PARALLEL' && isRevokedLink(target, source));
    if (!(pinned && revoked)) receive(type, source, target);
  };
  chainEdges(nodes, byId, emit);
  if (session_edges && compact) compactSessionEdges(nodes, byId, emit);
  if (session_edges && !compact) fullSessionEdges(nodes, emit);
  transactionEdges(members, emit);
  claimEdges(members, byId, emit);
}

function edgeOf(type: EdgeType, source: GraphNode, target: GraphNode): GraphEdge {
  const edge = { type, source: source.id, target: target.id, directed: type !== 'SESSION_PARALLEL' };
  if (!target.reference_status) return edge;
  const { reference_status, reference_hash, reference_token } = target;
  const reference = reference_token ? { reference_token, reason: 'no_token_source_in_record_set' } : { reference_hash };
  return { ...edge, dangling: true, reference_status, ...reference };
}

/** The attribution graph, with all nine edge types of core §3.2.4. */
export function buildGraph(input: GraphInput): Graph {
  const members = membersOf(input);
  const { maxEdges } = input;
  if (maxEdges !== undefined) {
    let count = 0;
    deriveEdges(members, input, () => {
      if (++count <= maxEdges) return;
      const remedy = input.compact ? 'its nodes alone' : 'the compact graph or its nodes alone';
      throw new TributaryError('graph_too_large', `The graph has more than ${maxEdges} edges. Ask for ${remedy}.`);
    });
  }

  const edges: GraphEdge[] = [];
  const dangling = new Map<string, GraphNode>();
  deriveEdges(members, input, (type, source, target) => {
    edges.push(edgeOf(type, source, target));
    if (target.reference_status) dangling.set(target.id, target);
  });
  const nodes = [...members.map(({ node }) => node), ...dangling.values()];
  return {
    spec_version: SPEC_VERSION,
    context_id: input.context_id,
    generated_at: input.generated_at ?? 0,
    node_count: nodes.length,
    edge_count: edges.length,
    has_transaction: nodes.some((node) => node.event_type === 'transaction'),
    cross_session_count: new Set(edges.filter(({ type }) => type === 'CROSS_SESSION').map(({ source }) => source)).size,
    nodes,
    edges,
  };
}
