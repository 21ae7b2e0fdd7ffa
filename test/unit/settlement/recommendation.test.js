import { signRecommendation } from '../../../shared/calculation/index.ts';
import { verifyRecommendation } from '../../../shared/settlement/index.ts';
import { testSigner, toolCall } from '../../support/records.js';
import { settledSale } from '../../support/settlement.js';

const { recommendation, records, gap_nodes, policy, policy_record } = settledSale();
const inputs = { records, gap_nodes, policy, policy_record, publicKey: testSigner('shop').publicKey };
const verify = (changes, document = recommendation) => verifyRecommendation(document, { ...inputs, ...changes });

test('gives the §10.1 result, from log entries or from bare records', () => {
  const { distribution } = recommendation;
  const result = { valid: true, signatureOk: true, calcMatch: true, distribution, warnings: [], graph_node_count: 7 };
  expect(verify()).toEqual(result);
  expect(verify({ records: records.map(({ record }) => record) })).toEqual(result);
});

test('a record logged after the pinned tree size does not count', () => {
  const late = (log_index) => ({ records: [...records, { record: toolCall('latecomer'), log_index }] });
  expect(verify(late(8)).valid).toBe(true);
  expect(verify(late(7))).toMatchObject({ valid: false, signatureOk: true, calcMatch: false });
});

test('a forged record is left out, with a warning', () => {
  const forged = { ...toolCall('forger'), timestamp: 1 };
  expect(verify({ records: [...records, forged] })).toMatchObject({
    valid: true,
    warnings: ['records[8] is left out: signature does not verify under creator_key.'],
  });
});

test('the signature and the calculation are judged apart', () => {
  for (const publicKey of [testSigner('other').publicKey, undefined]) {
    expect(verify({ publicKey })).toMatchObject({ valid: false, signatureOk: false, calcMatch: true });
  }
  const wrong = signRecommendation({ ...recommendation, distribution: {} }, testSigner('shop'));
  expect(verify({}, wrong)).toMatchObject({
    valid: false,
    signatureOk: true,
    calcMatch: false,
    distribution: recommendation.distribution,
  });
});

test.each([
  [/policy record .* is missing/, { policy_record: undefined }, recommendation],
  [/agreed policy, .* is missing/, { policy: undefined }, recommendation],
  [/^policy_record\.spec_version/, { policy_record: {} }, recommendation],
  [/no transaction/, { records: [] }, recommendation],
  [/^recommendation\.context_id/, {}, { ...recommendation, context_id: 7 }],
])('says why it could not calculate: %s', (cause, changes, document) => {
  expect(verify(changes, document)).toMatchObject({ valid: false, warnings: [expect.stringMatching(cause)] });
});
