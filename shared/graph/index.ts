export { buildGraph, type GraphInput } from './build-graph.ts';
export { graphNodes, type GraphNode } from './nodes.ts';
export { edgeSchema, nodeSchema, VERIFICATION_STATES } from './schemas.ts';
export { describedNodeSchema, describeNodes, type NodeProof } from './describe-nodes.ts';
