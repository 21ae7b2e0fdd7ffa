import { checkAgentDocument } from '../../../shared/identity/agent-check.ts';
import { AGENT_RULES } from '../../../shared/identity/agent-document.ts';
import { reportAgentCheck } from '../../../shared/identity/agent-report.ts';
import { isSameDomain } from '../../../shared/identity/domain.ts';
import { agentDocumentWith as withCapability } from '../../support/delegations.js';

const withFields = (fields) => withCapability({}, fields);
const [book] = withCapability().capabilities;

const REFUSALS = [
  ['wrong-contract', 'contract', withFields({ contract: 'agent/2' })],
  ['unknown-key', 'capabilities[0].constructor', withCapability({ constructor: 1 })],
  ['unknown-key', '__proto__', withFields(JSON.parse('{"__proto__": 1}'))],
  ['no-accountable-human', 'accountable', withFields({ accountable: undefined })],
  ['no-accountable-human', 'accountable.name', withFields({ accountable: { name: ' ', email: 'a@b.example' } })],
  ['placeholder-contact', 'accountable.email', withFields({ accountable: { name: 'A', email: 'You@Example.com' } })],
  ['capability-not-verb', 'capabilities[0].id', withCapability({ id: 'Book' })],
  ['department-capability', 'capabilities[0].id', withCapability({ id: 'hr' })],
  ['duplicate-capability', 'capabilities[1].id', withFields({ capabilities: [book, book] })],
  ['http-endpoint', 'capabilities[0].endpoint', withCapability({ endpoint: 'http://shop.example/' })],
  ['cross-domain-endpoint', 'capabilities[0].endpoint', withCapability({ endpoint: 'https://myshop.example/' })],
  ['cross-domain-endpoint', 'handshake', withFields({ handshake: 'https://other.example/' })],
  ['no-schema-link', 'capabilities[0].schema', withCapability({ schema: undefined })],
  ['float-price', 'capabilities[0].price', withCapability({ price: 2500 })],
  ['float-price', 'capabilities[0].price.amount', withCapability({ price: { amount: 2 ** 53, currency: 'USD' } })],
  ['no-currency', 'capabilities[0].price.currency', withCapability({ price: { amount: 1, currency: 'USDC' } })],
  ['no-currency', 'payment[0].currencies', withFields({ payment: [{ method: 'card', currencies: [] }] })],
  ['price-without-payment', 'capabilities[0].price', withFields({ payment: undefined })],
  [
    'approval-unknown-capability',
    'policies.humanApprovalFor[0]',
    withFields({ policies: { humanApprovalFor: ['x'] } }),
  ],
  ['not-an-object', '$', []],
  ['missing-field', 'auth', withFields({ auth: undefined })],
  ['bad-domain', 'domain', withFields({ domain: 'Shop.example' })],
  ['bad-org', 'org', withFields({ org: 'shop' })],
  ['bad-date', 'updated', withFields({ updated: '2026-02-30' })],
  ['no-capabilities', 'capabilities', withFields({ capabilities: [] })],
  ['no-endpoint', 'capabilities[0].endpoint', withCapability({ endpoint: undefined })],
  ['bad-endpoint', 'capabilities[0].endpoint', withCapability({ endpoint: 'https://shop.example:8443/' })],
  ['bad-endpoint', 'capabilities[0].endpoint', withCapability({ endpoint: 'https://shop.example\\@other.example/' })],
  ['bad-schema-link', 'capabilities[0].schema', withCapability({ schema: 'https://me@shop.example/' })],
  ['bad-method', 'auth[0].method', withFields({ auth: [{ method: 'API Key' }] })],
  ['duplicate-method', 'payment[1].method', withFields({ payment: [{ method: 'card' }, { method: 'card' }] })],
  ['domain-mismatch', 'domain', withFields({}), { domain: 'www.shop.example' }],
  ['bad-field', 'capabilities[0].method', withCapability({ method: 'get' })],
  ['bad-field', 'auth', withFields({ auth: [] })],
  ['bad-field', 'policies.rateLimit.requests', withFields({ policies: { rateLimit: { requests: 0, per: 'day' } } })],
].map(([rule, path, document, options]) => ({ rule, path, document, options }));

test.each(REFUSALS)('$rule at $path', ({ rule, path, document, options }) => {
  expect(checkAgentDocument(document, options)).toEqual({
    valid: false,
    errors: [{ rule, path, message: expect.any(String) }],
  });
});

test('all 27 rules are provoked', () => {
  expect(new Set(REFUSALS.map(({ rule }) => rule))).toEqual(new Set(AGENT_RULES));
  expect(AGENT_RULES).toHaveLength(27);
});

test('every error is listed', () => {
  const { errors } = checkAgentDocument(withCapability({ id: 'sales', schema: 1 }, { org: '', extra: 1 }));
  expect(errors.map(({ path }) => path)).toEqual(['org', 'capabilities[0].id', 'capabilities[0].schema', 'extra']);
});

test('extensions, subdomains, port 443 and foreign schemas pass', () => {
  const capability = { endpoint: 'https://api.shop.example:443/', schema: 'https://cdn.example/s', 'x-any': null };
  expect(checkAgentDocument(withCapability(capability), { domain: 'Shop.Example.' }).errors).toEqual([]);
});

test.each([
  ['a.b.shop.example', 'shop.example', true],
  [' SHOP.example. ', 'shop.example.', true],
  ['shop.example', 'api.shop.example', false],
  ['a.shop.example', 'b.shop.example', false],
  ['shop.example.other.example', 'shop.example', false],
  ['', '', false],
])('isSameDomain(%j, %j) is %s', (host, domain, same) => expect(isSameDomain(host, domain)).toBe(same));

test("a report carries none of a document's control characters", () => {
  const document = withFields({ 'a\u001b[2J\nb': 1 });
  expect(reportAgentCheck(document, checkAgentDocument(document)).lines).toEqual([
    'shop.example — 1 capability · 1 problem(s)',
    '  [unknown-key] a\uFFFD[2J\uFFFDb: Unknown key. Extensions begin with "x-".',
  ]);
});
