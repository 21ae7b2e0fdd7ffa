import { canonicalKey } from '../ed25519.ts';
import { findTransaction, isTransactionOf, type Gap } from '../graph/session.ts';
import { resolveFloors, type Floors } from '../policy/floors.ts';
import { readPolicy, type Policy } from '../policy/policy.ts';
import { genesisRoot, type AtribRecord, type LoggedRecord } from '../records/index.ts';
import { UNSIGNED, type Distribution } from './distribution.ts';
import { hashedAsNeeded } from './hashing.ts';
import { edgeTypesOnPaths } from './paths.ts';
import { saleGraph, type SaleGraph } from './sale-graph.ts';
import { dependsOnPaths, scoreNodes } from './scores.ts';
import { applyFloors, constrain, normalize } from './shares.ts';

export interface SessionInput {
  readonly context_id: string;
  /** Trusted: no signature is checked here. A revocation applies to the records after it. */
  readonly records: readonly AtribRecord[];
  /** The record hash of the transaction to settle; by default the first in `records`. */
  readonly transaction_id?: string;
  readonly gap_nodes?: readonly Gap[];
  /** A policy document. If absent or invalid, the default policy applies. */
  readonly policy?: unknown;
  readonly minimum_floors?: Floors;
}

export interface LoggedInput extends Omit<SessionInput, 'records'> {
  /** Include the revocations of the session's keys, from any context. They apply by `log_index`. */
  readonly records: readonly LoggedRecord[];
}

export interface Calculation {
  readonly distribution: Distribution;
  readonly warnings: string[];
  /** Records and gap nodes in the transaction's graph. */
  readonly node_count: number;
  /** Creator key → its contributing calls, whether they scored or not. Gap nodes are not counted. */
  readonly calls: Readonly<Record<string, number>>;
}

/**
 * Each creator's share of a session (§8).
 *
 * @throws TributaryError `no_transaction` if the session is not closed.
 */
export function calculateSession(input: SessionInput): Pick<Calculation, 'distribution' | 'warnings'> {
  const terms = readPolicy(input.policy);
  const hasOtherContexts = input.records.some((record) => record.context_id !== input.context_id);
  const genesis = genesisRoot(input.context_id);
  const children = dependsOnPaths(terms.policy, hasOtherContexts)
    ? input.records.filter((record) => record.chain_root !== genesis)
    : [];
  const records = hashedAsNeeded(input.records, children);
  const { distribution, warnings } = workOut({ ...input, records }, terms);

  const transactions = records.filter(({ record }) => isTransactionOf(input.context_id, record));
  if (input.transaction_id === undefined && transactions.some(({ hash }) => hash !== transactions[0]!.hash)) {
    warnings.push(`The session has several transactions; these shares are for the first, ${transactions[0]!.hash}.`);
  }
  return { distribution, warnings };
}

/** `calculateSession` for records whose hashes and places in the log are known. */
export function calculateLogged(input: LoggedInput): Calculation {
  const { distribution, warnings, graph, tallies } = workOut(input, readPolicy(input.policy));
  const calls = tallies.filter(({ key }) => key !== UNSIGNED).map(({ key, calls }) => [key, calls] as const);
  return { distribution, warnings, node_count: graph.size, calls: Object.fromEntries(calls) };
}

export const creatorOf = (graph: SaleGraph, node: number): string =>
  node < graph.entries.length ? canonicalKey(graph.entries[node]!.record.creator_key) : UNSIGNED;

interface Tally {
  readonly key: string;
  calls: number;
  scored: boolean;
  share: number;
}

/** §8 from start to end, with every step's result. `alwaysSearch` finds the edge types even if no score needs them. */
export function workOut(input: LoggedInput, terms: { policy: Policy; warnings: string[] }, alwaysSearch = false) {
  const { policy } = terms;
  const warnings = [...terms.warnings];
  const sale = findTransaction(input.context_id, input.records, input.transaction_id);
  const graph = saleGraph(input.records, sale, input.gap_nodes);
  const search = alwaysSearch || dependsOnPaths(policy, graph.contextCount > 1);
  const edgeTypes = search ? edgeTypesOnPaths(graph) : graph.direct;
  const scores = scoreNodes(graph, edgeTypes, policy);

  const byCreator = new Map<string, Tally>();
  const tallyOf = new Array<Tally>(graph.size);
  const scoring: number[] = [];
  const calls: AtribRecord[] = [];
  for (let node = 0; node < graph.size; node++) {
    if (!graph.direct[node]) continue;
    const key = creatorOf(graph, node);
    let tally = byCreator.get(key);
    if (!tally) byCreator.set(key, (tally = { key, calls: 0, scored: false, share: 0 }));
    tally.calls++;
    tallyOf[node] = tally;
    if (scores.raw[node]! > 0) scoring.push(node);
    if (node < graph.entries.length) calls.push(graph.entries[node]!.record);
  }
  if (scoring.length === 0) warnings.push('No call scored above zero, so the distribution is empty.');

  // Sums run from the smallest score up. A floor treats a share just under it quite differently from one just on it,
  // so even the last bit must not depend on the order of the records.
  scoring.sort((a, b) => scores.raw[a]! - scores.raw[b]!);
  const proportional = normalize(new Float64Array(scoring).map((node) => scores.raw[node]!));
  const constrained = constrain(proportional, policy, warnings);
  scoring.forEach((node, rank) => {
    tallyOf[node]!.scored = true;
    tallyOf[node]!.share += constrained[rank]!;
  });

  const tallies = [...byCreator.keys()].sort().map((key) => byCreator.get(key)!);
  const earners = tallies.filter(({ scored }) => scored);
  const keys = earners.map(({ key }) => key);
  const resolved = resolveFloors({ floors: input.minimum_floors ?? {}, records: calls });
  const floors = resolved.minimum_floors;
  for (const warning of resolved.warnings) warnings.push(warning);
  const shares = applyFloors(keys, new Float64Array(earners.map(({ share }) => share)), floors, warnings);
  const distribution: Distribution = Object.fromEntries(keys.map((key, index) => [key, shares[index]!]));
  return { graph, edgeTypes, scores, scoring, proportional, constrained, tallies, floors, distribution, warnings };
}
