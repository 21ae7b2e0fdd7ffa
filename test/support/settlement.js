import { calculateLogged, signRecommendation } from '../../shared/calculation/index.ts';
import { appendLeaves, EMPTY_HEAD, encodeEntry, signCheckpoint } from '../../shared/log/index.ts';
import { poolOf, splitPool } from '../../shared/money/pool.ts';
import { DEFAULT_POLICY, negotiate } from '../../shared/policy/index.ts';
import { EVENT_TYPES } from '../../shared/records/index.ts';
import { logged, revocation, START_MS, testContext, testSigner, toolCall, toolChain, transaction } from './records.js';

const ORIGIN = 'log.example/v1';
const SHARE = 0.15;
const context_id = testContext('default');

/** A trip with a call from an earlier session, a key revoked halfway and a transaction in two versions. */
function shoppingTrip() {
  const session_token = 'dHJpcC1zZXNzaW9uLXRva2';
  const calls = toolChain(['search', 'reviews', 'search', 'sizing']);
  const sale = { parent: calls.at(-1), session_token };
  return [
    toolCall('blog', { context_id: testContext('earlier'), session_token, timestamp: START_MS - 60_000 }),
    revocation('sizing', { context_id: testContext('key upkeep') }),
    ...calls,
    transaction('shop', sale),
    transaction('shop', { ...sale, cosigners: ['agent'] }),
  ];
}

function agreedTerms() {
  const policy = {
    ...DEFAULT_POLICY,
    policy_id: 'https://shop.example/policy',
    role: 'merchant',
    edge_weights: { ...DEFAULT_POLICY.edge_weights, unsigned: 0.5 },
    constraints: { maximum_total_share: SHARE },
  };
  const reviews = {
    server_url: 'https://reviews.example',
    policy_url: 'https://reviews.example/policy',
    keys: [testSigner('reviews').publicKey],
    accepted_floor: 0.1,
    policy: { ...DEFAULT_POLICY, role: 'creator', constraints: { minimum_own_share: 0.1 } },
  };
  const agreed = negotiate({ context_id, created_at: START_MS, merchant: { policy }, creators: [reviews] });
  return { policy, minimum_floors: agreed.minimum_floors, policy_record: agreed.record };
}

/** What `sealBundle` takes, for a partly refunded sale of `testSigner('shop')` logged by `testSigner('log')`. */
export function settledSale(records = shoppingTrip()) {
  const entries = logged(records);
  const leaves = entries.map(({ record, hash }) => encodeEntry(record, hash));
  const { head, root, proofs } = appendLeaves(EMPTY_HEAD, leaves);
  const terms = agreedTerms();
  const gap = { tool_url: 'https://maps.example', tool_name: 'route', context_id, timestamp: START_MS + 500 };
  const gap_nodes = [{ type: 'gap_node', ...gap, signed: false }];
  const transaction_id = entries.find(({ record }) => record.event_type === EVENT_TYPES.transaction).hash;
  const { distribution, warnings } = calculateLogged({ context_id, records: entries, gap_nodes, ...terms });
  const recommendation = {
    context_id,
    transaction_id,
    policy_record_id: terms.policy_record.record_id,
    graph_checkpoint: ORIGIN,
    graph_tree_size: head.size,
    calculated_at: START_MS + 60_000,
    distribution,
    maximum_total_share: SHARE,
    warnings,
  };
  const log = testSigner('log');
  return {
    settlement_id: 'settlement-1',
    revision: 1,
    order_key: 'order-1',
    state: 'settled',
    amount: 12_999n,
    refunded: 2999n,
    currency: 'USD',
    share: SHARE,
    payouts: splitPool(poolOf(10_000n, SHARE), distribution).payouts,
    recommendation: signRecommendation(recommendation, testSigner('shop')),
    records: entries.map((entry) => ({ ...entry, inclusion_proof: proofs[entry.log_index] })),
    checkpoint: { note: signCheckpoint({ origin: ORIGIN, size: head.size, root }, log), public_key: log.publicKey },
    gap_nodes,
    ...terms,
  };
}
