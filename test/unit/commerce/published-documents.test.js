import { publishedDocuments } from '../../../services/api/preflights/documents.ts';
import { priceOf, requestSchema } from '../../../services/api/preflights/request.ts';
import { agentDocumentWith, manifestWith } from '../../support/delegations.js';

function siteWith(pages) {
  const fetched = [];
  const published = publishedDocuments(async (url) => {
    fetched.push(url);
    const page = pages[new URL(url).pathname] ?? 404;
    return typeof page === 'number' ? new Response(null, { status: page }) : Response.json(page);
  });
  const price = (fields) =>
    priceOf(requestSchema.parse({ delegation: [], domain: ' Shop.Example', ...fields }), published);
  return { fetched, price };
}

test('each document is fetched once for many preflights, and is named as the source of the price', async () => {
  const { fetched, price } = siteWith({
    '/.well-known/agent.json': manifestWith(),
    '/.well-known/agent': agentDocumentWith(),
  });
  await Promise.all([price({ intent: 'buy' }), price({ intent: 'buy' }), price({ capability: 'book' })]);
  const answers = [await price({ intent: 'buy' }), await price({ capability: 'book' })];
  expect(fetched).toEqual(['https://shop.example/.well-known/agent.json', 'https://shop.example/.well-known/agent']);
  answers.forEach(({ offer, source }, position) => {
    expect(offer.cost.price.amount).toBe(2500n);
    expect(source).toMatchObject({ result: 'pass', reason: expect.stringContaining(fetched[position]) });
  });
});

test.each([
  [404, 422, 'document_absent'],
  [503, 502, 'document_unreachable'],
  [manifestWith({}, { origin: 'other.example' }), 422, 'invalid_document'],
])('%#: a document that cannot be had is an error and no decision', async (page, status, code) => {
  const { price } = siteWith({ '/.well-known/agent.json': page });
  await expect(price({ intent: 'buy' })).rejects.toMatchObject({ status, code });
});
