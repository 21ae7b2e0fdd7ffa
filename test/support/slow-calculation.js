/**
 * §8 as written, over a graph with every edge in it. It shares no logic with the product's calculation: the property
 * tests use it as their oracle and the benchmark as its baseline. It takes valid policies and floors by creator key.
 */
import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';

const TYPES = 'https://atrib.dev/v1/types/';
const PATH_EDGES = ['CHAIN_PRECEDES', 'SESSION_PRECEDES', 'SESSION_PARALLEL', 'CONVERGES_ON', 'CROSS_SESSION'];
const DEFAULT_POLICY = { edge_weights: Object.fromEntries(PATH_EDGES.map((type) => [type, 1])) };

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const sum = (values) => values.reduce((total, value) => total + value, 0);
const mapValues = (map, change) => new Map([...map].map(([key, value]) => [key, change(value, key)]));

export function slowCalculateSession(input) {
  return slowCalculateGraph(explicitGraph(input), input.policy, input.minimum_floors);
}

export function explicitGraph({ context_id, records, gap_nodes = [], transaction_id }) {
  const revokedKeys = new Set();
  const all = records.map((record) => {
    const id = `sha256:${sha256(canonicalize(record))}`;
    const revoked = revokedKeys.has(record.creator_key);
    const event_type = record.event_type.replace(TYPES, '');
    if (event_type === 'key_revocation' && record.revoked_key === record.creator_key)
      revokedKeys.add(record.revoked_key);
    const { content_id, creator_key, chain_root, context_id, timestamp, session_token } = record;
    return { id, event_type, revoked, content_id, creator_key, chain_root, context_id, timestamp, session_token };
  });
  const sale = all.find(
    (node) =>
      node.event_type === 'transaction' && node.context_id === context_id && node.id === (transaction_id ?? node.id),
  );
  if (!sale) throw new Error('The session has no transaction.');

  const byId = new Map();
  for (const node of all) {
    const linked =
      sale.session_token && node.session_token === sale.session_token && node.event_type !== 'key_revocation';
    const belongs = node.event_type === 'transaction' ? node === sale : node.context_id === context_id || linked;
    if (belongs && !byId.has(node.id)) byId.set(node.id, node);
  }
  for (const gap of gap_nodes.toSorted((a, b) => b.timestamp - a.timestamp)) {
    const id = `gap:${sha256(`${gap.tool_url}:${gap.tool_name}:${gap.context_id}`)}`;
    if (gap.context_id === context_id)
      byId.set(id, { id, event_type: 'gap_node', context_id, timestamp: gap.timestamp });
  }

  const nodes = [...byId.values()];
  const edges = [];
  const add = (type, source, target) => {
    const directed = type !== 'SESSION_PARALLEL';
    if ((source.revoked && target === sale) || (!directed && target.revoked && source === sale)) return;
    edges.push({ type, source: source.id, target: target.id, directed });
  };
  for (const [index, a] of nodes.entries()) {
    if (byId.has(a.chain_root)) add('CHAIN_PRECEDES', byId.get(a.chain_root), a);
    if (a.event_type === 'tool_call' || a.event_type === 'gap_node') {
      add(a.context_id === context_id ? 'CONVERGES_ON' : 'CROSS_SESSION', a, sale);
    }
    for (const b of nodes.slice(index + 1)) {
      if (a.context_id !== b.context_id || a.chain_root === b.id || b.chain_root === a.id) continue;
      if (a.timestamp < b.timestamp) add('SESSION_PRECEDES', a, b);
      else if (b.timestamp < a.timestamp) add('SESSION_PRECEDES', b, a);
      else add('SESSION_PARALLEL', a, b);
    }
  }
  return { nodes, edges };
}

/** The same for a graph as the read API returns it, holding one transaction. */
export function slowCalculateGraph({ nodes, edges }, policy = DEFAULT_POLICY, floors = {}) {
  const sale = nodes.find((node) => node.event_type === 'transaction');
  const outgoing = new Map(nodes.map((node) => [node.id, []]));
  const incoming = new Map(nodes.map((node) => [node.id, []]));
  const link = (type, source, target) => {
    if (source === sale.id) return;
    outgoing.get(source).push({ type, target });
    incoming.get(target).push(source);
  };
  for (const { type, source, target, directed } of edges) {
    if (!PATH_EDGES.includes(type)) continue;
    link(type, source, target);
    if (!directed) link(type, target, source);
  }

  // A Set visits what is added while it is being iterated, which makes each of these loops a breadth-first search.
  const reachesSale = new Set([sale.id]);
  for (const id of reachesSale) for (const source of incoming.get(id)) reachesSale.add(source);

  function baseWeight(node) {
    if (node.event_type === 'gap_node') return policy.edge_weights.unsigned ?? 0;
    const types = new Set();
    const seen = new Set([node.id]);
    for (const id of seen) {
      for (const { type, target } of outgoing.get(id)) {
        if (!reachesSale.has(target)) continue;
        types.add(type);
        seen.add(target);
      }
    }
    return Math.max(...[...types].map((type) => policy.edge_weights[type] ?? 0));
  }

  function chainDepth(node) {
    const depths = new Map([[node.id, 0]]);
    for (const [id, depth] of depths) {
      for (const { type, target } of outgoing.get(id)) {
        if (type === 'CHAIN_PRECEDES' && !depths.has(target)) depths.set(target, depth + 1);
      }
    }
    return depths.get(sale.id) ?? Infinity;
  }

  function factor(modifier, node) {
    if (modifier.type === 'temporal_decay') {
      const delta = sale.timestamp - node.timestamp;
      return delta < 0 ? 0 : 2 ** -(delta / modifier.half_life_ms);
    }
    if (modifier.type === 'chain_depth_penalty' && modifier.penalty_per_level > 0) {
      return Math.max(0, 1 - chainDepth(node) * modifier.penalty_per_level);
    }
    if (modifier.type === 'call_count_boost') {
      const count = node.content_id ? nodes.filter((other) => other.content_id === node.content_id).length : 1;
      return Math.min(modifier.cap, 1 + (count - 1) * modifier.multiplier_per_call);
    }
    return 1;
  }

  const scores = new Map();
  for (const node of nodes) {
    if (!outgoing.get(node.id).some(({ type }) => type === 'CONVERGES_ON' || type === 'CROSS_SESSION')) continue;
    const score = (policy.modifiers ?? []).reduce(
      (score, modifier) => score * factor(modifier, node),
      baseWeight(node),
    );
    if (score > 0) scores.set(node, score);
  }
  if (scores.size === 0) return { distribution: {}, warnings: ['No call scored above zero.'] };

  const { minimum_share, maximum_share } = policy.constraints ?? {};
  let shares = normalize(scores);
  if (minimum_share) shares = raise(shares, () => minimum_share) ?? mapValues(shares, () => 1 / scores.size);
  if (maximum_share) shares = cap(shares, maximum_share);

  const byCreator = new Map();
  for (const [node, share] of normalize(shares)) {
    const key = node.creator_key ?? '__unsigned__';
    byCreator.set(key, (byCreator.get(key) ?? 0) + share);
  }
  const floored = raise(byCreator, (key) => floors[key] ?? 0);
  return {
    distribution: Object.fromEntries(normalize(floored ?? byCreator)),
    warnings: floored ? [] : ['The creator floors cannot all be met.'],
  };
}

function normalize(shares) {
  const total = sum([...shares.values()]);
  return mapValues(shares, (share) => share / total);
}

/** Lifts shares to their floors at the others' expense; undefined if the others have too little. */
function raise(shares, floorOf) {
  const boost = sum([...shares].map(([key, share]) => Math.max(0, floorOf(key) - share)));
  const others = sum([...shares].map(([key, share]) => (share >= floorOf(key) ? share : 0)));
  if (others <= boost) return undefined;
  return mapValues(shares, (share, key) => (share < floorOf(key) ? floorOf(key) : share * ((others - boost) / others)));
}

function cap(shares, limit) {
  const excess = sum([...shares.values()].map((share) => Math.max(0, share - limit)));
  const below = sum([...shares.values()].filter((share) => share <= limit));
  return mapValues(shares, (share) => (share > limit ? limit : below > 0 ? share * ((below + excess) / below) : share));
}
