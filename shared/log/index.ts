export * from './append.ts';
export * from './checkpoint.ts';
export * from './entry.ts';
export { EMPTY_ROOT, leafHash } from './hashing.ts';
export { type HashRows, type Plan, planConsistencyProof, planInclusionProofs, planRoot } from './stored-tree.ts';
export * from './tiles.ts';
export * from './verify.ts';
