import { z } from 'zod';
import type { LoggedRecord } from '../records/index.ts';
import type { GraphEdge } from './build-graph.ts';
import type { GraphNode } from './nodes.ts';
import { nodeSchema } from './schemas.ts';

const proofSchema = z.object({
  log_index: z.int(),
  checkpoint: z.string(),
  inclusion_proof: z.array(z.string()),
  leaf_hash: z.string(),
});

/** All of core §3.5.2. */
export const describedNodeSchema = nodeSchema
  .extend({
    event_type_kind: z.string(),
    timestamp_granularity: z.string(),
    proof: proofSchema.nullable(),
    informed_by_count: z.int(),
    informed_by_resolution: z.object({ resolved: z.array(z.string()), dangling: z.array(z.string()) }).nullable(),
    provenance: z.object({ token: z.string(), upstream_record_hash: z.string().nullable() }).nullable(),
  })
  .meta({ id: 'GraphNode' });

export type NodeProof = z.infer<typeof proofSchema>;

/** Adds to each node what its record claims of others, and whether those are in the graph. */
export function describeNodes(
  { nodes, edges }: { readonly nodes: readonly GraphNode[]; readonly edges: readonly GraphEdge[] },
  entries: readonly LoggedRecord[],
  proofs?: ReadonlyMap<string, NodeProof>,
): z.infer<typeof describedNodeSchema>[] {
  const records = new Map(entries.map(({ hash, record }) => [hash, record]));
  const resolved = edges.filter(({ type, dangling }) => type === 'PROVENANCE_OF' && !dangling);
  const upstream = new Map(resolved.map(({ source, target }) => [source, target]));
  return nodes.map((node) => {
    const record = records.get(node.id);
    const { informed_by, provenance_token: token } = record ?? {};
    return {
      ...node,
      event_type_kind: node.event_type,
      timestamp_granularity: (record?.timestamp_granularity as string | undefined) ?? 'ms',
      proof: proofs?.get(node.id) ?? null,
      informed_by_count: informed_by?.length ?? 0,
      informed_by_resolution: informed_by
        ? {
            resolved: informed_by.filter((hash) => records.has(hash)),
            dangling: informed_by.filter((hash) => !records.has(hash)),
          }
        : null,
      provenance: token ? { token, upstream_record_hash: upstream.get(node.id) ?? null } : null,
    };
  });
}
