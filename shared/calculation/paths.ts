/**
 * §8.3 asks which edge types lie on a node's paths to the transaction. Read backwards, that is one question per
 * type: who can reach a node that has such an edge, leading on to the transaction? Each is a single search over the
 * implied SESSION edges, in linear time once the nodes are sorted.
 */
import { EDGE, NONE, type SaleGraph } from './sale-graph.ts';

const REACHES_TRANSACTION = 32;
const EDGE_BITS = REACHES_TRANSACTION - 1;

/** For each node, the bit mask of the edge types on its paths to the transaction. */
export function edgeTypesOnPaths(graph: SaleGraph): Uint8Array {
  const { size, context, time, direct, transaction } = graph;
  const order: number[] = [];
  for (let node = 0; node < size; node++) order.push(node);
  order.sort((a, b) => context[a]! - context[b]! || time[a]! - time[b]!);

  const marks = direct.map((edge) => edge && edge | REACHES_TRANSACTION);
  const spread = backwardSearch(graph, order, marks);
  marks[transaction] = REACHES_TRANSACTION;
  spread(REACHES_TRANSACTION);
  markOwnEdges(graph, order, marks);
  // Paths end at the transaction, so its own edges are on none.
  marks[transaction] = 0;
  for (const type of Object.values(EDGE)) spread(type);
  return marks.map((mark) => mark & EDGE_BITS);
}

/**
 * Returns a function that spreads one bit of `marks` to every node that can reach a marked one.
 *
 * Each context lists its unmarked nodes, oldest first. Those not newer than a marked node all have a SESSION edge
 * into it, except its parent and children. So each step along the list either removes a node or is paid for by a
 * chain edge (or, once, by a revoked record passed over by the transaction).
 */
function backwardSearch(graph: SaleGraph, order: readonly number[], marks: Uint8Array): (bit: number) => void {
  const { size, context, contextCount, time, parent, revoked, transaction } = graph;
  // Slots from `size` up are the heads of the lists.
  const next = new Int32Array(size + contextCount);
  const stack = new Int32Array(size);

  return (bit) => {
    let depth = 0;
    next.fill(NONE, size);
    for (let position = size - 1; position >= 0; position--) {
      const node = order[position]!;
      if (marks[node]! & bit) stack[depth++] = node;
      else if (node !== transaction) {
        const head = size + context[node]!;
        next[node] = next[head]!;
        next[head] = node;
      }
    }

    const mark = (node: number) => {
      if (marks[node]! & bit) return;
      marks[node]! |= bit;
      stack[depth++] = node;
    };
    while (depth > 0) {
      const target = stack[--depth]!;
      if (parent[target] !== NONE && parent[target] !== transaction) mark(parent[target]!);
      let previous = size + context[target]!;
      for (let node = next[previous]!; node !== NONE && time[node]! <= time[target]!; node = next[node]!) {
        if (parent[node] === target || (target === transaction && revoked[node])) previous = node;
        else {
          next[previous] = next[node]!;
          mark(node);
        }
      }
    }
  };
}

/** Marks each node with the chain and SESSION edges that lead from it to a node that reaches the transaction. */
function markOwnEdges(graph: SaleGraph, order: readonly number[], marks: Uint8Array): void {
  const { size, context, time, parent, revoked, transaction } = graph;
  const reaches = (node: number) => (marks[node]! & REACHES_TRANSACTION ? 1 : 0);

  // How many such nodes in its context are newer than each node, and how many others are as old.
  const newer = new Int32Array(size);
  const tied = new Int32Array(size);
  for (let end = size, passed = 0; end > 0;) {
    const last = order[end - 1]!;
    if (end < size && context[order[end]!] !== context[last]) passed = 0;
    let start = end;
    let count = 0;
    while (start > 0 && context[order[start - 1]!] === context[last] && time[order[start - 1]!] === time[last]) {
      count += reaches(order[--start]!);
    }
    while (end > start) {
      const node = order[--end]!;
      newer[node] = passed;
      tied[node] = count - reaches(node);
    }
    passed += count;
  }

  const noSessionEdge = (source: number, target: number) => {
    if (!reaches(target) || context[source] !== context[target]) return;
    if (time[source]! < time[target]!) newer[source]!--;
    else if (time[source] === time[target]) tied[source]!--;
  };
  for (let node = 0; node < size; node++) {
    const above = parent[node]!;
    if (revoked[node] && above !== transaction) noSessionEdge(node, transaction);
    if (above === NONE) continue;
    noSessionEdge(node, above);
    noSessionEdge(above, node);
    if (reaches(node)) marks[above]! |= EDGE.chain;
  }
  for (let node = 0; node < size; node++) {
    if (newer[node]! > 0) marks[node]! |= EDGE.precedes;
    if (tied[node]! > 0) marks[node]! |= EDGE.parallel;
  }
}

/** Chain hops from each node to the transaction, or 0 if there is no such path: only its ancestors have one. */
export function chainDepths({ size, parent, transaction }: SaleGraph): Int32Array {
  const depths = new Int32Array(size);
  let depth = 0;
  for (let node = parent[transaction]!; node !== NONE && depths[node] === 0; node = parent[node]!) {
    depths[node] = ++depth;
  }
  return depths;
}
