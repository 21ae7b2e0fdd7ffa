import { TributaryError } from '../errors.ts';
import { EMPTY_ROOT, hashAt, nodeHash, toBase64 } from './hashing.ts';
import { auditPath, firstLeaf, isCount, lastSubtree, type Position } from './position.ts';

/** Log index → the `hashes` that `appendLeaves` gave for that leaf. */
export type HashRows = ReadonlyMap<number, Buffer>;

/** A read in two steps, so that no I/O happens here: load `rows` in one query, then pass them to `compute`. */
export interface Plan<Result> {
  readonly rows: number[];
  compute(rows: HashRows): Result;
}

/** A perfect subtree's root is stored with its last leaf. */
const rowOf = ({ level, index }: Position): number => (index + 1) * 2 ** level - 1;

/** Calls `visit` with each stored node that makes up this one, from the left: just itself, unless the edge cuts it. */
function forEachPart(node: Position, size: number, visit: (part: Position) => void): void {
  if (rowOf(node) < size) return visit(node);
  for (let level = node.level - 1, start = firstLeaf(node); level >= 0; level--) {
    const width = 2 ** level;
    if (start + width > size) continue;
    visit({ level, index: start / width });
    start += width;
  }
}

function storedHash(rows: HashRows, node: Position): Buffer {
  const row = rows.get(rowOf(node));
  const hash = row && hashAt(row, node.level);
  if (!hash) throw new TributaryError('log_corrupt', `The hashes of log entry ${rowOf(node)} are missing.`);
  return hash;
}

/** The hashes of any nodes of the tree as it was at `size`, in the order asked. */
export function planNodes(nodes: readonly Position[], size: number): Plan<Buffer[]> {
  const needed = new Set<number>();
  for (const node of nodes) forEachPart(node, size, (part) => needed.add(rowOf(part)));
  return {
    rows: [...needed],
    compute: (rows) =>
      nodes.map((node) => {
        const parts: Buffer[] = [];
        forEachPart(node, size, (part) => parts.push(storedHash(rows, part)));
        return parts.reduceRight((right, left) => nodeHash(left, right));
      }),
  };
}

export const mapPlan = <From, To>(plan: Plan<From>, convert: (result: From) => To): Plan<To> => ({
  rows: plan.rows,
  compute: (rows) => convert(plan.compute(rows)),
});

function checkRange(fits: boolean, message: string): void {
  if (!fits) throw new TributaryError('outside_tree', message);
}

export function planRoot(size: number): Plan<Buffer> {
  checkRange(isCount(size), `${size} is not a tree size.`);
  const top = size === 0 ? [] : [{ level: size.toString(2).length, index: 0 }];
  return mapPlan(planNodes(top, size), ([root]) => root ?? EMPTY_ROOT);
}

/** One base64 proof for each index, against the tree as it was at `size`. Nodes that proofs share are read once. */
export function planInclusionProofs(indexes: readonly number[], size: number): Plan<string[][]> {
  const nodes: Position[] = [];
  // A node's middle is its own: (2 × index + 1) × 2^level is different for every node.
  const slots = new Map<number, number>();
  function slotOf(node: Position): number {
    const key = 2 * firstLeaf(node) + 2 ** node.level;
    if (!slots.has(key)) slots.set(key, nodes.push(node) - 1);
    return slots.get(key)!;
  }
  const paths = indexes.map((index) => {
    checkRange(isCount(index) && isCount(size) && index < size, `Entry ${index} is not in a tree of size ${size}.`);
    return auditPath({ level: 0, index }, size).map(slotOf);
  });
  return mapPlan(planNodes(nodes, size), (hashes) => {
    const encoded = hashes.map(toBase64);
    return paths.map((path) => path.map((slot) => encoded[slot]!));
  });
}

/** RFC 6962 §2.1.2, in base64: the older tree's last subtree, and its audit path in the newer tree. */
export function planConsistencyProof(oldSize: number, newSize: number): Plan<string[]> {
  checkRange(
    isCount(oldSize) && isCount(newSize) && oldSize <= newSize,
    `A tree of size ${oldSize} cannot have grown to size ${newSize}.`,
  );
  if (oldSize === 0 || oldSize === newSize) return { rows: [], compute: () => [] };
  const start = lastSubtree(oldSize);
  // When that subtree is the whole older tree, the verifier has its hash already.
  const nodes = [...(start.index === 0 ? [] : [start]), ...auditPath(start, newSize)];
  return mapPlan(planNodes(nodes, newSize), (hashes) => hashes.map(toBase64));
}
