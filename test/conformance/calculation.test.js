import { readFileSync } from 'node:fs';
import { calculateLogged, calculateSession, explainSession } from '../../shared/calculation/index.ts';
import { buildGraph } from '../../shared/graph/index.ts';
import { policySchema, readPolicy } from '../../shared/policy/index.ts';
import { EVENT_TYPES, recordHash } from '../../shared/records/index.ts';
import { closeTo } from '../support/sessions.js';
import { slowCalculateSession } from '../support/slow-calculation.js';
import { describeVectors, readVector, readVectors, vectorPath } from '../support/vectors.js';

describeVectors('generated sessions (§8)', () => {
  const lines = readFileSync(vectorPath('calculation/sessions.jsonl'), 'utf8').trim().split('\n');

  test.each(lines.map((line) => JSON.parse(line)))('$name', (session) => {
    const expected = closeTo(session.expected);
    expect(calculateSession(session).distribution).toEqual(expected);
    expect(explainSession(session).distribution).toEqual(expected);
    expect(slowCalculateSession(session).distribution).toEqual(expected);
  });
});

describeVectors("atrib's calculation vectors", () => {
  const [equal, floored, open] = readVector('atrib/4.6/calculation-vectors.json').vectors;
  const calculate = ({ input: { graph, policy } }) =>
    calculateLogged({
      context_id: graph.context_id,
      policy,
      records: graph.nodes.map((node) => ({
        record: { ...node, event_type: EVENT_TYPES[node.event_type] },
        hash: node.id,
        log_index: node.log_index,
      })),
    });

  test(equal.name, () => {
    expect(calculate(equal)).toMatchObject({ warnings: [], node_count: 3 });
    expect(Object.entries(calculate(equal).distribution)).toEqual(Object.entries(equal.expected.distribution));
  });

  test(floored.name, () => {
    const { distribution, warnings } = calculate(floored);
    const bounds = floored.expected.distribution_properties;
    expect(warnings).toEqual([]);
    expect(distribution.creator_1).toBeGreaterThanOrEqual(bounds.creator_1_share_gte);
    expect(distribution.creator_2).toBeGreaterThanOrEqual(bounds.creator_2_share_gte);
    expect(distribution.creator_1 + distribution.creator_2).toBeCloseTo(1, 9);
  });

  // The vector has an empty distribution, but §8.1 says that the calculation must not proceed.
  test('a session with no transaction pays nobody: it is refused', () => {
    expect(() => calculate(open)).toThrow(expect.objectContaining({ code: 'no_transaction' }));
  });
});

describeVectors("atrib's example policies", () => {
  test.each(readVectors('atrib/policies'))('%s can be used, and saved once it has an id', (_name, policy) => {
    expect(readPolicy(policy)).toEqual({ policy, warnings: [] });
    expect(policySchema.safeParse(policy).error.issues.map(({ path }) => path)).toEqual([['policy_id']]);
    expect(policySchema.safeParse({ ...policy, policy_id: 'https://shop.example/policy' }).success).toBe(true);
  });
});

for (const [section, compact] of [
  ['3.2.4', false],
  ['3.4.1', true],
]) {
  describeVectors(`graph edges (core §${section})`, () => {
    const comparable = (edges) =>
      edges
        .map((edge) =>
          edge.directed || edge.source < edge.target ? edge : { ...edge, source: edge.target, target: edge.source },
        )
        .sort((a, b) => `${a.type}${a.source}${a.target}`.localeCompare(`${b.type}${b.source}${b.target}`));

    test.each(readVectors(`atrib/${section}/cases`))('%s', (_name, { input: { records }, expected }) => {
      const ids = records.map(recordHash);
      const edges = expected.edges.map(({ source_record_index, target_record_index, target_node_id, ...edge }) => ({
        ...edge,
        source: ids[source_record_index],
        target: target_node_id ?? ids[target_record_index],
      }));
      const graph = buildGraph({ context_id: records[0].context_id, records, compact });
      expect(comparable(graph.edges)).toEqual(comparable(edges));
      expect(new Set(graph.nodes.map(({ id }) => id))).toEqual(new Set([...ids, ...edges.map(({ target }) => target)]));
    });
  });
}
