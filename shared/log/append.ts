import { TributaryError } from '../errors.ts';
import { EMPTY_ROOT, HASH_BYTES, hashAt, leafHash, nodeHash, toBase64 } from './hashing.ts';
import { isOdd, parentOf, siblingOf } from './position.ts';

/** All that an append needs to know of the tree so far. */
interface TreeHead {
  readonly size: number;
  /** The roots of the tree's perfect subtrees, end to end, largest first. */
  readonly frontier: Buffer;
}

export const EMPTY_HEAD: TreeHead = { size: 0, frontier: Buffer.alloc(0) };

/** The lists hold one item for each new leaf. */
interface Appended {
  readonly head: TreeHead;
  readonly root: Buffer;
  /** To store in the leaf's row: its hash, then the root of each perfect subtree that it completes. */
  readonly hashes: Buffer[];
  /** Inclusion proofs against the new size, in base64. */
  readonly proofs: string[][];
  /** In base64. */
  readonly leafHashes: string[];
}

function frontierRoots({ size, frontier }: TreeHead): Buffer[] {
  const count = size.toString(2).replaceAll('0', '').length;
  if (frontier.length !== count * HASH_BYTES) {
    throw new TributaryError('log_corrupt', `The log's frontier does not fit its size of ${size}.`);
  }
  return Array.from({ length: count }, (_, position) => hashAt(frontier, position)!);
}

/** Works up the tree a level at a time, holding only the run of nodes that the new leaves touch. */
export function appendLeaves(head: TreeHead, entries: readonly Buffer[]): Appended {
  const size = head.size + entries.length;
  const oldRoots = frontierRoots(head);
  const newRoots: Buffer[] = [];
  let nodes = entries.map(leafHash);
  const leaves = nodes.map((hash, offset) => ({ index: head.size + offset, row: [hash], proof: [] as string[] }));
  const leafHashes = nodes.map(toBase64);

  // `first` is the index of nodes[0] within its level, and `width` the number of leaves under a node.
  for (let first = head.size, width = 1; ; first = parentOf(first), width *= 2) {
    if (isOdd(first)) {
      nodes.unshift(oldRoots.pop()!);
      first -= 1;
    }
    const perfectNodes = Math.floor(size / width);
    if (isOdd(perfectNodes)) newRoots.unshift(nodes[perfectNodes - 1 - first]!);
    if (width >= size) break;

    const encoded = nodes.map(toBase64);
    for (const { index, proof } of leaves) {
      const sibling = encoded[siblingOf(Math.floor(index / width)) - first];
      if (sibling) proof.push(sibling);
    }

    const parents: Buffer[] = [];
    for (let position = 0; position < nodes.length; position += 2) {
      const left = nodes[position]!;
      const right = nodes[position + 1];
      const parent = right ? nodeHash(left, right) : left;
      parents.push(parent);
      const end = (first + position + 2) * width;
      if (end <= size) leaves[end - 1 - head.size]!.row.push(parent);
    }
    nodes = parents;
  }

  return {
    head: { size, frontier: Buffer.concat(newRoots) },
    root: nodes[0] ?? EMPTY_ROOT,
    hashes: leaves.map(({ row }) => Buffer.concat(row)),
    proofs: leaves.map(({ proof }) => proof),
    leafHashes,
  };
}
