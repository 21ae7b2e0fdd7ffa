// A log outgrows 32 bits, so indexes are halved by division and never by shifting.

export const isOdd = (index: number): boolean => index % 2 === 1;
export const parentOf = (index: number): number => Math.floor(index / 2);
export const siblingOf = (index: number): number => (isOdd(index) ? index - 1 : index + 1);
export const isCount = (value: number): boolean => Number.isSafeInteger(value) && value >= 0;

/** Level 0 holds the leaves. */
export interface Position {
  readonly level: number;
  readonly index: number;
}

export const firstLeaf = ({ level, index }: Position): number => index * 2 ** level;

/** The siblings on the way from a node to the root. */
export function auditPath(from: Position, size: number): Position[] {
  const path: Position[] = [];
  for (let { level, index } = from; 2 ** level < size; level++, index = parentOf(index)) {
    const sibling = { level, index: siblingOf(index) };
    if (firstLeaf(sibling) < size) path.push(sibling);
  }
  return path;
}

/** The largest perfect subtree that ends where a tree of this size, which is not empty, ends. */
export function lastSubtree(size: number): Position {
  let node = { level: 0, index: size - 1 };
  while (isOdd(node.index)) node = { level: node.level + 1, index: parentOf(node.index) };
  return node;
}
