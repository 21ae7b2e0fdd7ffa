export { loadPinnedGraph, loadPinnedGraphs, type Pin, type PinnedGraph } from './pinned-graph.ts';
export { findSettlement, type StoredSettlement } from './stored-settlement.ts';
