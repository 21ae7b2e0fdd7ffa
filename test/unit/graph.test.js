import { buildGraph, graphNodes } from '../../shared/graph/index.ts';
import { gapNodeId, recordHash } from '../../shared/records/index.ts';
import { CONTEXT, keyOf, revocationBy, trustedRecord } from '../support/sessions.js';

const search = trustedRecord({ by: 'alpha', at: 1 });
const reviews = trustedRecord({ by: 'beta', at: 2 });
const sale = trustedRecord({ type: 'transaction', by: 'shop', at: 3, parent: reviews });
const session = { context_id: CONTEXT, records: [sale, reviews, search] };
const logged = (records) => records.map((record, log_index) => ({ record, hash: recordHash(record), log_index }));
const typesOf = ({ edges }) => edges.map(({ type }) => type);

test('nodes have the shape of the read API, oldest first, with repeats merged', () => {
  const gap = { tool_url: 'https://x.example', tool_name: 'x', context_id: CONTEXT, timestamp: 0 };
  const gap_nodes = [{ ...gap, timestamp: 9 }, gap];
  const nodes = graphNodes({ context_id: CONTEXT, records: logged([sale, search, search]), gap_nodes });
  expect(nodes).toEqual([
    expect.objectContaining({ id: gapNodeId(gap), event_type: 'gap_node', timestamp: 0, creator_key: null }),
    {
      id: recordHash(search),
      event_type: 'tool_call',
      event_type_uri: search.event_type,
      content_id: search.content_id,
      creator_key: keyOf('alpha'),
      chain_root: search.chain_root,
      context_id: CONTEXT,
      timestamp: 1,
      log_index: 1,
      verification_state: 'log_committed',
      is_genesis: true,
    },
    expect.objectContaining({ event_type: 'transaction', is_genesis: false }),
  ]);
});

test('a revoked record is marked, and has no edge to the transaction once the graph is pinned', () => {
  const input = { context_id: CONTEXT, records: logged([revocationBy('beta'), search, reviews, sale]) };
  const toSale = (graph) => graph.edges.filter((edge) => edge.source === recordHash(reviews));
  expect(graphNodes(input).map((node) => node.verification_state)).toEqual([
    'log_committed',
    'revoked_after_revocation',
    'log_committed',
  ]);
  expect(toSale(buildGraph(input))).toHaveLength(2);
  expect(toSale(buildGraph({ ...input, pinned: true }))).toEqual([]);
});

test('the SESSION edges can be left out', () => {
  const graph = buildGraph({ ...session, session_edges: false });
  expect(typesOf(graph)).toEqual(['CHAIN_PRECEDES', 'CONVERGES_ON', 'CONVERGES_ON']);
});

test('maxEdges admits a graph of that size and refuses a larger one', () => {
  expect(buildGraph({ ...session, maxEdges: 5 }).edge_count).toBe(5);
  expect(() => buildGraph({ ...session, maxEdges: 4 })).toThrow(expect.objectContaining({ code: 'graph_too_large' }));
});

test('a long chain with one timestamp has a compact graph of chain edges alone', () => {
  const records = Array.from({ length: 20_000 }, (_, index) => ({
    record: { ...search, chain_root: `call-${index + 1}` },
    hash: `call-${index}`,
    log_index: index,
  }));
  const graph = buildGraph({ context_id: CONTEXT, records, compact: true });
  expect(new Set(typesOf(graph))).toEqual(new Set(['CHAIN_PRECEDES']));
});
