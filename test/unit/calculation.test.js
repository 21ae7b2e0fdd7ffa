import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { calculateLogged, calculateSession, explainSession } from '../../shared/calculation/index.ts';
import { buildGraph } from '../../shared/graph/index.ts';
import { poolOf, splitPool } from '../../shared/money/pool.ts';
import { policySchema } from '../../shared/policy/index.ts';
import { recordHash } from '../../shared/records/index.ts';
import { policyWith } from '../support/policy-document.js';
import { closeTo, CONTEXT, keyOf, revocationBy, sessions, trustedRecord } from '../support/sessions.js';
import { slowCalculateGraph, slowCalculateSession } from '../support/slow-calculation.js';

const EDGE_TYPES = ['CHAIN_PRECEDES', 'SESSION_PRECEDES', 'SESSION_PARALLEL', 'CONVERGES_ON', 'CROSS_SESSION'];
const [alpha, beta, gamma] = ['alpha', 'beta', 'gamma'].map(keyOf);

function policies({ weight, halfLife, minimum, maximum }) {
  const modifier = fc.oneof(
    fc.record({ type: fc.constant('temporal_decay'), half_life_ms: halfLife }),
    fc.record({ type: fc.constant('chain_depth_penalty'), penalty_per_level: fc.constantFrom(0, 0.13, 0.5) }),
    fc.record({ type: fc.constant('call_count_boost'), multiplier_per_call: weight, cap: weight }),
  );
  return fc
    .record({
      edge_weights: fc.record(Object.fromEntries([...EDGE_TYPES, 'unsigned'].map((type) => [type, weight]))),
      modifiers: fc.array(modifier, { maxLength: 3 }),
      constraints: fc.record({ minimum_share: minimum, maximum_share: maximum }, { requiredKeys: [] }),
    })
    .map(policyWith);
}

// Odd bounds: on a threshold, two right implementations may differ.
const ordinaryPolicies = policies({
  weight: fc.constantFrom(0, 0.3, 1, 1, 2.5),
  halfLife: fc.constantFrom(1, 7),
  minimum: fc.constantFrom(0.0713, 0.2171),
  maximum: fc.constantFrom(0.3119, 0.6133),
});
const floors = fc.dictionary(fc.constantFrom(alpha, beta, gamma), fc.constantFrom(0.1193, 0.4177));
const check = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 8, numRuns });

describe('against §8 over explicit edges', () => {
  test('each call has the same edge types on its paths', () => {
    check(1000, sessions(), (session) => {
      // With each call given a creator of its own and one type weighted, the earners are the calls with that type.
      const graph = buildGraph(session);
      const nodes = graph.nodes.map((node) => ({ ...node, creator_key: node.id }));
      const explained = explainSession(session).nodes;
      for (const type of EDGE_TYPES) {
        const { distribution } = slowCalculateGraph({ ...graph, nodes }, { edge_weights: { [type]: 1 } });
        const found = explained.filter((node) => node.edge_types.includes(type)).map((node) => node.id);
        expect(found.sort()).toEqual(Object.keys(distribution).sort());
      }
    });
  });

  test('the shares are the same, from the records and from the pinned graph', () => {
    check(1000, sessions(), ordinaryPolicies, floors, (session, policy, minimum_floors) => {
      const input = { ...session, policy, minimum_floors };
      const { distribution } = calculateSession(input);
      expect(distribution).toEqual(closeTo(slowCalculateSession(input).distribution));
      expect(distribution).toEqual(
        closeTo(slowCalculateGraph(buildGraph(session), policy, minimum_floors).distribution),
      );
      expect(explainSession(input).distribution).toEqual(distribution);
    });
  });
});

test('order and repetition of records change no bit, even on a threshold', () => {
  const roundPolicies = policies({
    weight: fc.constantFrom(0.1, 0.2, 0.3, 0.4),
    halfLife: fc.constant(1),
    minimum: fc.constantFrom(0.1, 0.2, 0.25),
    maximum: fc.constantFrom(0.25, 0.5),
  });
  check(400, sessions({ revocations: false }), roundPolicies, (session, policy) => {
    const records = [...session.records.toReversed(), structuredClone(session.records[0])];
    const reordered = { ...session, records, gap_nodes: session.gap_nodes.toReversed(), policy };
    expect(JSON.stringify(calculateSession(reordered))).toBe(JSON.stringify(calculateSession({ ...session, policy })));
  });
});

test('extreme policies give finite shares that sum to 1, or none', () => {
  const extreme = fc.constantFrom(Number.MIN_VALUE, 1e-310, 1, 1e308, Number.MAX_VALUE);
  const extremePolicies = policies({
    weight: fc.oneof(extreme, fc.constant(0)),
    halfLife: fc.oneof(extreme, fc.constant(0.00094)),
    minimum: fc.constantFrom(0, Number.MIN_VALUE),
    maximum: fc.constantFrom(Number.MIN_VALUE, 0.5, 1),
  });
  check(1000, sessions(), extremePolicies, floors, (session, policy, minimum_floors) => {
    const { distribution, warnings } = calculateSession({ ...session, policy, minimum_floors });
    const shares = Object.values(distribution);
    expect(warnings.join()).not.toMatch(/invalid/);
    expect(shares.reduce((sum, share) => sum + share, 0)).toBeCloseTo(shares.length > 0 ? 1 : 0, 9);
  });
});

describe('one session', () => {
  const search = trustedRecord({ by: 'alpha', at: 0, tool_name: 'run' });
  const reviews = trustedRecord({ by: 'beta', at: 1, parent: search });
  const sale = trustedRecord({ type: 'transaction', by: 'shop', at: 5, parent: reviews });
  const records = [search, reviews, sale];
  const run = (input) => calculateSession({ context_id: CONTEXT, records, ...input });

  test('is split equally by default', () => {
    expect(run()).toEqual({ distribution: { [alpha]: 0.5, [beta]: 0.5 }, warnings: [] });
  });

  test('is refused without its transaction', () => {
    const refusal = expect.objectContaining({ code: 'no_transaction' });
    expect(() => run({ records: [search] })).toThrow(refusal);
    expect(() => run({ transaction_id: recordHash(search) })).toThrow(refusal);
  });

  test('settles the first of several transactions unless one is named', () => {
    const early = trustedRecord({ type: 'transaction', by: 'shop', at: 0 });
    const policy = policyWith({ modifiers: [{ type: 'temporal_decay', half_life_ms: 1 }] });
    const input = { records: [early, ...records], policy };
    expect(run(input)).toEqual({ distribution: { [alpha]: 1 }, warnings: [expect.stringMatching(/several/)] });
    expect(run({ ...input, transaction_id: recordHash(sale) }).distribution).toEqual({ [alpha]: 1 / 3, [beta]: 2 / 3 });
  });

  test('pays a revoked key only for calls logged before the revocation', () => {
    const logged = [
      search,
      revocationBy('alpha'),
      revocationBy('beta'),
      trustedRecord({ by: 'alpha', at: 2 }),
      reviews,
      sale,
    ]
      .map((record, log_index) => ({ record, hash: recordHash(record), log_index }))
      .reverse();
    expect(calculateLogged({ context_id: CONTEXT, records: logged })).toEqual({
      distribution: { [alpha]: 1 },
      warnings: [],
      node_count: 4,
      calls: { [alpha]: 1 },
    });
  });

  test('treats the spellings of a key as one creator', () => {
    const respelt = alpha.slice(0, -1) + String.fromCharCode(alpha.charCodeAt(42) + 1);
    const again = trustedRecord({ by: 'alpha', at: 2, creator_key: respelt });
    const { distribution } = run({ records: [...records, again], minimum_floors: { [respelt]: 0.9 } });
    expect(distribution).toEqual(closeTo({ [alpha]: 0.9, [beta]: 0.1 }));
  });

  test('treats odd keys as text', () => {
    const odd = ['__proto__', 'constructor'].map((creator_key) => trustedRecord({ by: 'alpha', creator_key }));
    expect(JSON.stringify(run({ records: [...odd, sale] }).distribution)).toBe('{"__proto__":0.5,"constructor":0.5}');
  });

  test('tells apart different records that carry one signature', () => {
    const copied = { ...reviews, signature: search.signature };
    expect(run({ records: [search, copied, sale] }).distribution).toEqual({ [alpha]: 0.5, [beta]: 0.5 });
  });

  test('resolves floors keyed by server URL and warns of the rest', () => {
    expect(run({ minimum_floors: { 'https://alpha.example/': 0.75, 'https://beta.example': 0.1 } })).toEqual({
      distribution: { [alpha]: 0.75, [beta]: 0.25 },
      warnings: [expect.stringMatching(/beta\.example is ignored/)],
    });
  });

  test('keeps the ratio of weights too large to add up', () => {
    const policy = policyWith({ edge_weights: { CONVERGES_ON: 0.8e308, SESSION_PRECEDES: 1.6e308 } });
    expect(run({ policy }).distribution).toEqual(closeTo({ [alpha]: 2 / 3, [beta]: 1 / 3 }));
  });

  test.each([
    [{ policy: policyWith({ distribution: 'last_touch' }) }, /default policy applies \(distribution/],
    [{ policy: policyWith({ modifiers: [{ type: 'temporal_decay', half_life_ms: 1e-9 }] }) }, /empty/],
    [{ policy: policyWith({ constraints: { maximum_share: 0.3 } }) }, /above maximum_share/],
    [{ policy: policyWith({ constraints: { minimum_share: 0.6 } }) }, /below minimum_share/],
    [{ minimum_floors: { [alpha]: 0.6, [beta]: 0.6 } }, /cannot all be met/],
    [{ minimum_floors: { [alpha]: 0.6, [beta]: 0.5 } }, /ends below its floor/],
    [{ minimum_floors: { [alpha]: NaN } }, /not a number/],
  ])('warns, case %#', (input, warning) => {
    expect(run(input).warnings).toEqual([expect.stringMatching(warning)]);
  });
});

test('a chain of 20,000 calls needs no deep stack and no explicit edges', () => {
  const record = trustedRecord({ by: 'alpha' });
  const records = Array.from({ length: 20_000 }, (_, index) => ({
    record: { ...record, chain_root: `call-${index - 1}`, timestamp: index % 7, creator_key: index % 4 ? alpha : beta },
    hash: `call-${index}`,
    log_index: index,
  }));
  const sale = trustedRecord({ type: 'transaction', by: 'shop', at: 9, chain_root: 'call-19999' });
  records.push({ record: sale, hash: 'sale', log_index: records.length });
  const policy = policyWith({ edge_weights: { CHAIN_PRECEDES: 1 } });
  const { distribution } = calculateLogged({ context_id: CONTEXT, records, policy });
  expect(distribution).toEqual(closeTo({ [alpha]: 0.75, [beta]: 0.25 }));
});

test('the worked example in docs/shares.md', () => {
  const first = trustedRecord({ by: 'search', at: 0 });
  const reviews = trustedRecord({ by: 'reviews', at: 30_000, parent: first });
  const second = trustedRecord({ by: 'search', at: 60_000, parent: reviews });
  const sizing = trustedRecord({ by: 'sizing', at: 60_000, context_id: 'b'.repeat(32), session_token: 't' });
  const sale = trustedRecord({ type: 'transaction', by: 'shop', at: 60_000, parent: second, session_token: 't' });
  const policy = JSON.parse(/```json\n(.*?)```/s.exec(readFileSync('docs/shares.md', 'utf8'))[1]);
  const { nodes, creators, distribution } = explainSession({
    context_id: CONTEXT,
    records: [first, reviews, second, sizing, sale],
    policy: policySchema.parse(policy),
    minimum_floors: { [keyOf('sizing')]: 0.2 },
  });

  const steps = (node) => [
    node.base_weight,
    node.modifiers[0].factor,
    node.raw_score,
    node.share_before_constraints,
    node.share,
  ];
  expect(nodes.map(steps)).toEqual([
    [2, 0.25, 0.5, 0.125, 0.15],
    [2, 0.5, 1, 0.25, 0.3],
    [2, 1, 2, 0.5, 0.4],
    [0.5, 1, 0.5, 0.125, 0.15],
  ]);
  expect(creators).toMatchObject([
    { creator_key: keyOf('search'), calls: 2, share_before_floors: 0.55, share: expect.closeTo(0.5176, 4) },
    { creator_key: keyOf('sizing'), floor: 0.2, share_before_floors: 0.15, share: expect.closeTo(0.2, 9) },
    { creator_key: keyOf('reviews'), share_before_floors: 0.3, share: expect.closeTo(0.2824, 4) },
  ]);
  const { payouts } = splitPool(poolOf(12_999n, policy.constraints.maximum_total_share), distribution);
  expect(payouts.map(({ amount }) => amount)).toEqual([672n, 260n, 367n]);
});
