import { decodeHash, EMPTY_ROOT, nodeHash } from './hashing.ts';
import { auditPath, isCount, isOdd, lastSubtree, type Position } from './position.ts';

export interface TreeState {
  readonly size: number;
  readonly root: Buffer;
}

/** Hashes up from a node to the root. Undefined when the proof has the wrong length or holds something not a hash. */
function climb(from: Position, hash: Buffer, size: number, proof: readonly string[], leftOnly = false) {
  const path = auditPath(from, size);
  if (proof.length !== path.length) return undefined;
  for (const [step, { index }] of path.entries()) {
    const sibling = decodeHash(proof[step]!);
    if (!sibling) return undefined;
    if (!isOdd(index)) hash = nodeHash(sibling, hash);
    else if (!leftOnly) hash = nodeHash(hash, sibling);
  }
  return hash;
}

/** Whether the leaf is at `index` in the tree. The proof is in base64, from the leaf up. */
export function verifyInclusion(leafHash: Buffer, index: number, proof: readonly string[], tree: TreeState): boolean {
  if (!isCount(index) || !isCount(tree.size) || index >= tree.size) return false;
  return climb({ level: 0, index }, leafHash, tree.size, proof)?.equals(tree.root) ?? false;
}

/** Whether the newer tree is the older one with leaves added and none changed. */
export function verifyConsistency(older: TreeState, newer: TreeState, proof: readonly string[]): boolean {
  if (!isCount(older.size) || !isCount(newer.size) || older.size > newer.size) return false;
  if (older.size === newer.size) return proof.length === 0 && older.root.equals(newer.root);
  if (older.size === 0) return proof.length === 0 && older.root.equals(EMPTY_ROOT);

  const start = lastSubtree(older.size);
  const [hash, path] = start.index === 0 ? [older.root, proof] : [decodeHash(proof[0] ?? ''), proof.slice(1)];
  if (!hash) return false;
  // The siblings to the left are the rest of the older tree; those to the right were added since.
  const oldRoot = climb(start, hash, newer.size, path, true);
  const newRoot = climb(start, hash, newer.size, path);
  return Boolean(oldRoot?.equals(older.root) && newRoot?.equals(newer.root));
}
