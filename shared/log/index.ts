export * from './append.ts';
export * from './checkpoint.ts';
export * from './entry.ts';
export { leafHash } from './hashing.ts';
export { type Plan, planConsistencyProof, planInclusionProofs, planRoot } from './stored-tree.ts';
export * from './tiles.ts';
export * from './verify.ts';
