import { distributionsMatch } from '../../shared/calculation/index.ts';
import { clientOf } from './service.js';
import { slowCalculateGraph } from './slow-calculation.js';

/** Makes the requests that atrib's verifier makes, with no credentials, and calculates on the edges that come back. */
export async function verifyByGraphUrl({ graph_url }, recommendation) {
  const { context_id, graph_tree_size, policy_record_id } = recommendation;
  const { get } = clientOf(graph_url);
  const graph = await get(
    `/graph/${context_id}?include_gap_nodes=true&include_cross_session=true&tree_size=${graph_tree_size}`,
  );
  const record =
    policy_record_id === 'default' ? undefined : await get(`/policy-records/${encodeURIComponent(policy_record_id)}`);
  const policy =
    record && record.agreed_policy !== 'default' ? await clientOf(record.agreed_policy).get('') : undefined;
  const { distribution } = slowCalculateGraph(graph, policy, record?.applied_constraints.minimum_floors);
  return { graph, calcMatch: distributionsMatch(distribution, recommendation.distribution) };
}

export const gapNode = (context_id, tool_name, timestamp = Date.now() - 30_000) => ({
  type: 'gap_node',
  tool_url: `https://${tool_name}.example`,
  tool_name,
  context_id,
  timestamp,
  signed: false,
});
