import {
  DEFAULT_POLICY,
  hasValidRecordId,
  negotiate,
  policyRecordId,
  policyRecordSchema,
  policySchema,
  readPolicy,
  resolveFloors,
} from '../../shared/policy/index.ts';
import { policyWith } from '../support/policy-document.js';
import { CONTEXT, keyOf, trustedRecord } from '../support/sessions.js';

const [alpha, alpha2, beta] = ['alpha', 'alpha2', 'beta'].map(keyOf);

describe('policies', () => {
  test.each([
    [{ spec_version: 'atrib/2.0' }, 'spec_version'],
    [{ edge_weights: { CONVERGES_ON: -1 } }, 'edge_weights.CONVERGES_ON'],
    [{ edge_weights: { unsigned: '1' } }, 'edge_weights.unsigned'],
    [{ modifiers: [{ type: 'temporal_decay', half_life_ms: 0 }] }, 'modifiers.0.half_life_ms'],
    [{ modifiers: [{ type: 'call_count_boost', multiplier_per_call: 1 }] }, 'modifiers.0.cap'],
    [{ distribution: 'equal' }, 'distribution'],
    [{ constraints: { maximum_total_share: 15 } }, 'constraints.maximum_total_share'],
    [{ constraints: { minimum_share: 0.5, maximum_share: 0.4 } }, 'constraints.minimum_share'],
  ])('%j is refused for saving and replaced for calculating', (fields, field) => {
    const policy = policyWith(fields);
    expect(policySchema.safeParse(policy).error.issues.map(({ path }) => path.join('.'))).toEqual([field]);
    expect(readPolicy(policy)).toEqual({ policy: DEFAULT_POLICY, warnings: [expect.stringContaining(field)] });
  });

  test('unknown fields are kept, and those that look like terms are warned of', () => {
    const policy = policyWith({ note: 1, edge_weights: { CHAIN: 1 }, modifiers: [{ type: 'constructor', x: 1 }] });
    expect(policySchema.parse(policy)).toEqual(policy);
    expect(readPolicy(policy).warnings).toEqual([
      expect.stringMatching(/"constructor"/),
      expect.stringMatching(/"CHAIN"/),
    ]);
  });
});

const creator = (name, floor, fields) => ({
  server_url: `https://${name}.example`,
  policy_url: `https://${name}.example/.well-known/atrib-policy.json`,
  policy: floor === undefined ? undefined : policyWith({ role: 'creator', constraints: { minimum_own_share: floor } }),
  keys: [keyOf(name)],
  accepted_floor: 1,
  ...fields,
});

describe('negotiation', () => {
  const capped = (cap) => ({ policy: policyWith({ constraints: { maximum_total_share: cap } }) });
  const run = (merchant, creators, options) =>
    negotiate({ context_id: CONTEXT, created_at: 1, merchant, creators, ...options });
  const statuses = ({ record }) => record.creator_policies.map(({ status }) => status);
  const fallback = (reason) => ({ check: 'default_policy', result: 'warn', reason: expect.stringMatching(reason) });

  test('floors that fit the cap exactly are agreed, under the merchant policy', () => {
    const result = run(capped(0.3), [creator('alpha', 0.1), creator('beta', 0.2), creator('gamma')]);
    expect(result).toMatchObject({ ...capped(0.3), minimum_floors: { [alpha]: 0.1, [beta]: 0.2 }, findings: [] });
    expect(statuses(result)).toEqual(['compatible', 'compatible', 'not_found']);
    expect(policyRecordSchema.parse(result.record).agreed_policy).toBe(result.policy.policy_id);
  });

  test('Rule 2: floors above the cap together are scaled', () => {
    const result = run(capped(0.2), [creator('alpha', 0.2), creator('beta', 0.05)]);
    expect(result.minimum_floors).toEqual({ [alpha]: 0.16, [beta]: 0.04 });
    expect(statuses(result)).toEqual(['floor_scaled', 'floor_scaled']);
  });

  test('Rule 3: one floor above the cap brings the default policy', () => {
    const result = run(capped(0.2), [creator('alpha', 0.3), creator('beta', 0.1)]);
    expect(result).toMatchObject({ policy: DEFAULT_POLICY, findings: [fallback(/alpha\.example/)] });
    expect(result.minimum_floors).toEqual({});
    expect(result.record.agreed_policy).toBe('default');
    expect(statuses(result)).toEqual(['conflict_defaulted', 'compatible']);
  });

  test('Rule 5: floors above 1 together bring the default policy, and all are named', () => {
    const result = run({}, [creator('alpha', 0.6), creator('beta', 0.5)]);
    expect(result.minimum_floors).toEqual({});
    expect(result.record.warnings).toEqual([expect.stringMatching(/alpha\.example.*beta\.example/)]);
  });

  test('Rule 6: an invalid policy counts as absent', () => {
    const result = run(capped(-1), [creator('alpha', -1)], { force_record: true });
    expect(result.findings).toMatchObject([fallback(/maximum_total_share/), { check: 'creator_policy' }]);
    expect(statuses(result)).toEqual(['not_found']);
  });

  test('Rule 7: with nothing to agree there is no record, but a floor alone needs one', () => {
    expect(run({}, [creator('alpha')])).toMatchObject({ record: null, findings: [{ check: 'default_policy' }] });
    expect(run({}, [creator('alpha', 0.2)]).record.applied_constraints.minimum_floors).toEqual({ [alpha]: 0.2 });
  });

  test('a creator cannot force the default policy with a floor the merchant has not accepted', () => {
    const result = run(capped(0.2), [creator('alpha', 0.9, { accepted_floor: 0.1 })]);
    expect(result).toMatchObject({ ...capped(0.2), minimum_floors: { [alpha]: 0.1 } });
  });

  test('a creator with several keys gets its floor once, on the keys that took part', () => {
    const creators = [creator('alpha', 0.2, { keys: [alpha, alpha2, alpha] })];
    expect(run({}, creators).minimum_floors).toEqual({ [alpha]: 0.1, [alpha2]: 0.1 });
    const withAbsentee = [...creators, creator('beta', 0.9)];
    expect(run({}, withAbsentee, { contributors: [alpha2] }).minimum_floors).toEqual({ [alpha2]: 0.2 });
  });

  test('a record id holds with or without the warnings, and not once the terms change', () => {
    const { record } = run(capped(0.2), [creator('alpha', 0.1)]);
    const { warnings, ...withoutWarnings } = record;
    expect(hasValidRecordId(record)).toBe(true);
    expect(hasValidRecordId({ ...record, warnings: ['later'], record_id: policyRecordId(withoutWarnings) })).toBe(true);
    expect(hasValidRecordId({ ...record, agreed_policy: 'default' })).toBe(false);
  });
});

test("an agent's floors count only for registered creators, once each, up to what the merchant accepted", () => {
  const { minimum_floors, warnings } = resolveFloors({
    floors: { 'https://ALPHA.example/': 0.9, [alpha]: 0.9, [alpha2]: 0.9, [beta]: 0.5 },
    creators: [creator('alpha', undefined, { keys: [alpha, alpha2], accepted_floor: 0.2 })],
    records: [trustedRecord({ by: 'alpha' }), trustedRecord({ by: 'beta' })],
  });
  expect(minimum_floors).toEqual({ [alpha]: 0.2 });
  expect(warnings).toEqual([expect.stringMatching(/not registered/), expect.stringMatching(/accepts 0\.2/)]);
});
