import { createHash } from 'node:crypto';
import fc from 'fast-check';
import {
  appendLeaves,
  EMPTY_HEAD,
  encodeEntryBundle,
  leafHash,
  parseTilePath,
  planConsistencyProof,
  planHashTile,
  planInclusionProofs,
  planRoot,
  tileLeaves,
  verifyConsistency,
  verifyInclusion,
} from '../../../shared/log/index.ts';

const check = (property) => fc.assert(property, { seed: 6962, numRuns: 60 });
const sha = (...parts) => createHash('sha256').update(Buffer.concat(parts)).digest();
const base64 = (hashes) => hashes.map((hash) => hash.toString('base64'));
const range = (length) => Array.from({ length }, (_, index) => index);
const entryAt = (index) => Buffer.from(`entry ${index}`);

/** RFC 6962 §2.1 as it is written, over leaves [start, end). */
function naiveTree(entryOf, keyOf = (start, end) => `${start}-${end}`) {
  const known = new Map();
  const middle = (start, end) => start + 2 ** ((end - start - 1).toString(2).length - 1);
  function root(start, end) {
    if (end === start) return sha();
    if (end - start === 1) return sha(Buffer.of(0), entryOf(start));
    const [key, mid] = [keyOf(start, end), middle(start, end)];
    if (!known.has(key)) known.set(key, sha(Buffer.of(1), root(start, mid), root(mid, end)));
    return known.get(key);
  }
  function path(index, start, end) {
    if (end - start === 1) return [];
    const mid = middle(start, end);
    return index < mid ? [...path(index, start, mid), root(mid, end)] : [...path(index, mid, end), root(start, mid)];
  }
  function subproof(oldEnd, start, end) {
    if (oldEnd === end) return start === 0 ? [] : [root(start, end)];
    const mid = middle(start, end);
    return oldEnd <= mid
      ? [...subproof(oldEnd, start, mid), root(mid, end)]
      : [...subproof(oldEnd, mid, end), root(start, mid)];
  }
  return {
    root,
    state: (size) => ({ size, root: root(0, size) }),
    inclusion: (index, size) => base64(path(index, 0, size)),
    consistency: (oldSize, size) => (oldSize === 0 ? [] : base64(subproof(oldSize, 0, size))),
  };
}

const naive = naiveTree(entryAt);
const SIZE = 600;
const stored = appendLeaves(EMPTY_HEAD, range(SIZE).map(entryAt)).hashes;
const run = (plan, rowAt = (index) => stored[index]) => plan.compute(new Map(plan.rows.map((i) => [i, rowAt(i)])));
const twoSizes = fc.tuple(fc.nat(SIZE - 1), fc.nat(SIZE - 1)).map(([a, b]) => [Math.min(a, b), Math.max(a, b) + 1]);
const OTHER_HASH = sha(Buffer.from('other'));

const spoiled = (proof) => [
  [...proof, OTHER_HASH.toString('base64')],
  ...proof.flatMap((hash, at) => [
    proof.toSpliced(at, 1),
    proof.with(at, OTHER_HASH.toString('base64')),
    proof.with(at, hash.slice(0, -1)),
  ]),
];

describe('appending', () => {
  test('any batching gives the roots, proofs and rows of the RFC 6962 tree', () => {
    check(
      fc.property(fc.array(fc.nat(40), { maxLength: 12 }), (batches) => {
        let head = EMPTY_HEAD;
        for (const count of batches) {
          const indexes = range(count).map((offset) => head.size + offset);
          const result = appendLeaves(head, indexes.map(entryAt));
          head = result.head;
          expect(base64([result.root])).toEqual(base64([naive.root(0, head.size)]));
          expect(result.proofs).toEqual(indexes.map((index) => naive.inclusion(index, head.size)));
          expect(result.leafHashes).toEqual(base64(indexes.map((index) => naive.root(index, index + 1))));
          expect(base64(result.hashes)).toEqual(base64(indexes.map((index) => stored[index])));
        }
      }),
    );
  });

  test('a row holds its leaf and each subtree that the leaf completes', () => {
    expect(stored[11]).toEqual(Buffer.concat([naive.root(11, 12), naive.root(10, 12), naive.root(8, 12)]));
    expect(stored[12]).toEqual(naive.root(12, 13));
  });

  test('refuses a frontier that does not fit the size', () => {
    expect(() => appendLeaves({ size: 3, frontier: OTHER_HASH }, [entryAt(3)])).toThrow(/does not fit its size of 3/);
  });
});

describe('stored leaves', () => {
  test('every small tree has the right root and proofs, and they verify', () => {
    for (const size of range(20)) {
      expect(run(planRoot(size))).toEqual(naive.root(0, size));
      expect(run(planInclusionProofs(range(size), size))).toEqual(range(size).map((i) => naive.inclusion(i, size)));
      for (const older of range(size + 1)) {
        const proof = run(planConsistencyProof(older, size));
        expect(proof).toEqual(naive.consistency(older, size));
        expect(verifyConsistency(naive.state(older), naive.state(size), proof)).toBe(true);
      }
    }
  });

  test('an inclusion proof verifies at any earlier size, and nothing else does', () => {
    check(
      fc.property(twoSizes, ([index, size]) => {
        const plan = planInclusionProofs([index], size);
        const [proof] = run(plan);
        const [leaf, tree] = [leafHash(entryAt(index)), naive.state(size)];
        expect(Math.max(...plan.rows)).toBeLessThan(size);
        expect(proof).toEqual(naive.inclusion(index, size));
        expect(verifyInclusion(leaf, index, proof, tree)).toBe(true);
        expect(verifyInclusion(OTHER_HASH, index, proof, tree)).toBe(false);
        for (const at of [index - 1, index + 1, index + 0.5])
          expect(verifyInclusion(leaf, at, proof, tree)).toBe(false);
        expect(spoiled(proof).filter((bad) => verifyInclusion(leaf, index, bad, tree))).toEqual([]);
      }),
    );
  });

  test('a consistency proof fails when either tree or the proof is changed', () => {
    check(
      fc.property(twoSizes, ([oldSize, size]) => {
        const proof = run(planConsistencyProof(oldSize, size));
        const [older, newer] = [naive.state(oldSize), naive.state(size)];
        expect(proof).toEqual(naive.consistency(oldSize, size));
        expect(verifyConsistency(older, newer, proof)).toBe(true);
        expect(verifyConsistency(newer, older, proof)).toBe(false);
        expect(verifyConsistency({ ...older, root: OTHER_HASH }, newer, proof)).toBe(false);
        expect(verifyConsistency(older, { ...newer, root: OTHER_HASH }, proof)).toBe(oldSize === 0);
        expect(spoiled(proof).filter((bad) => verifyConsistency(older, newer, bad))).toEqual([]);
      }),
    );
  });

  test('names a request outside the tree and a missing row', () => {
    expect(() => planInclusionProofs([5], 5)).toThrow('Entry 5 is not in a tree of size 5.');
    expect(() => planConsistencyProof(6, 5)).toThrow(/cannot have grown/);
    expect(() => planRoot(-1)).toThrow(/not a tree size/);
    expect(() => planRoot(4).compute(new Map())).toThrow('The hashes of log entry 3 are missing.');
  });
});

test('indexes past 32 bits work', () => {
  // With equal leaves, a subtree's hash depends on its width alone, so a huge tree is cheap to know.
  const entry = entryAt(0);
  const uniform = naiveTree(
    () => entry,
    (start, end) => end - start,
  );
  const widths = range(50).map((level) => 2 ** level);
  const roots = (some) => Buffer.concat(some.map((width) => uniform.root(0, width)));
  const rowAt = (index) => roots(widths.filter((width) => (index + 1) % width === 0));

  for (const size of [2 ** 31 - 2, 2 ** 32 - 1, 2 ** 32, 2 ** 45 + 2 ** 33 + 5]) {
    const frontier = roots(widths.filter((width) => Math.floor(size / width) % 2 === 1).reverse());
    const { root, proofs, hashes } = appendLeaves({ size, frontier }, [entry, entry, entry]);
    const tree = uniform.state(size + 3);
    expect(root).toEqual(tree.root);
    expect(hashes).toEqual([size, size + 1, size + 2].map(rowAt));
    expect(proofs[1]).toEqual(uniform.inclusion(size + 1, tree.size));
    expect(run(planRoot(tree.size), rowAt)).toEqual(root);
    expect(run(planInclusionProofs([size + 1], tree.size), rowAt)).toEqual([proofs[1]]);
    expect(verifyInclusion(leafHash(entry), size + 1, proofs[1], tree)).toBe(true);
    const consistency = run(planConsistencyProof(size, tree.size), rowAt);
    expect(consistency).toEqual(uniform.consistency(size, tree.size));
    expect(verifyConsistency(uniform.state(size), tree, consistency)).toBe(true);
  }
});

describe('tiles', () => {
  test.each([
    ['0/000', { level: 0, index: 0, width: 256 }],
    ['1/x001/234.p/5', { level: 1, index: 1234, width: 5 }],
    ['entries/x001/x000/067.p/255', { level: 'entries', index: 1_000_067, width: 255 }],
  ])('reads %s', (path, tile) => expect(parseTilePath(path)).toEqual(tile));

  test.each(['0/0', '00/000', '64/000', '0/x000/001', '0/001/002', '0/x001', '0/000.p/0', '0/000.p/256', '0/000.p/07'])(
    'refuses %s',
    (path) => expect(parseTilePath(path)).toBeUndefined(),
  );

  test('a hash tile holds the nodes of every eighth level', () => {
    const tile = (path) => run(planHashTile(parseTilePath(path), SIZE));
    expect(tile('0/001')).toEqual(Buffer.concat(range(256).map((offset) => leafHash(entryAt(256 + offset)))));
    expect(tile('0/002.p/1')).toEqual(leafHash(entryAt(512)));
    expect(tile('1/000.p/2')).toEqual(Buffer.concat([naive.root(0, 256), naive.root(256, 512)]));
    for (const path of ['0/002', '1/000.p/3', '63/000']) expect(() => tile(path)).toThrow(/has not reached/);
  });

  test('an entry bundle puts each entry behind its length', () => {
    expect(tileLeaves(parseTilePath('entries/002.p/3'))).toEqual({ start: 512, end: 515 });
    expect(encodeEntryBundle([Buffer.of(7), Buffer.of(8, 9)]).toString('hex')).toBe('00010700020809');
  });
});
