import { verifyDelegationChain } from '../../../shared/commerce/chain.ts';
import { createDid } from '../../../shared/identity/did.ts';
import { agent, chainOf, delegate, principal, subagent } from '../../support/delegations.js';

const verify = (chain, options) => verifyDelegationChain(chain, { trustedRoots: [principal.publicKey], ...options });
const errorsOf = (chain, options) => verify(chain, options).errors.map(({ rule, path }) => `${rule} ${path}`);

test('each link has its id, keys, limit and unit', () => {
  const { valid, links } = verify(chainOf({ currency: 'eur', spentAmount: 1000 }, { spendLimit: 500 }));
  expect(valid).toBe(true);
  expect(links).toMatchObject([
    { id: expect.stringMatching(/^sha256:/), signer: principal.publicKey, limit: 9000n, unit: 'currency' },
    { signer: agent.publicKey, delegate: subagent.publicKey, limit: 500n, currency: 'EUR' },
  ]);
});

test("another signer's reuse of a delegationId is another budget", () => {
  const idOf = (from) => verify(delegate(from, agent, { delegationId: 'same' })).links[0].id;
  expect(idOf(principal)).not.toBe(idOf(subagent));
});

test('respelling a link does not give it a fresh budget', () => {
  const [link] = chainOf({});
  const respelled = { note: null, ...link, signature: link.signature.toUpperCase() };
  expect(verify(respelled)).toMatchObject({ valid: true, links: [{ id: verify(link).links[0].id }] });
});

describe.each([
  ['scope', { scope: ['commerce:checkout'] }, { scope: ['commerce'] }],
  ['spendLimit', { spendLimit: 100, spentAmount: 1 }, { spendLimit: 100 }],
  ['spendLimitUnit', {}, { spendLimitUnit: 'invocations', spendLimit: 1 }],
  ['expiresAt', {}, { expiresAt: '2099-01-01T00:00:00-01:00' }],
  ['notBefore', { notBefore: '2021-01-01T00:00:00Z' }, { notBefore: '2020-01-01T00:00:00Z' }],
  ['currency', {}, { currency: 'EUR' }],
  ['approvedMerchants', { approvedMerchants: ['a.example'] }, { approvedMerchants: ['a.example', 'b.example'] }],
  ['humanApprovalThreshold', { humanApprovalThreshold: 0 }, { humanApprovalThreshold: 1 }],
  ['maxDepth', {}, { maxDepth: 10 }],
])('a wider %s', (member, parent, child) => {
  test('is refused', () => expect(errorsOf(chainOf(parent, child))).toEqual([`widened [1].${member}`]));

  test('is refused beneath a link that omits the term', () => {
    expect(errorsOf(chainOf(parent, { spendLimit: undefined }, child))).toContain(`widened [2].${member}`);
  });
});

test.each([
  ['*', 'anything', true],
  ['commerce', 'commerce:checkout', true],
  ['commerce:*', 'commerce', true],
  ['commerce', 'commercial', false],
  ['commerce:checkout', 'commerce:*', false],
  ['commerce:*', '*', false],
])('%s passes on %s: %s', (granted, wanted, valid) => {
  expect(verify(chainOf({ scope: [granted] }, { scope: [wanted] })).valid).toBe(valid);
});

test.each([
  ['bad_signature [0].signature', [{ ...chainOf({})[0], unknown: 1 }]],
  ['broken_link [1].delegatedBy', [...chainOf({}), delegate(subagent, subagent, { currentDepth: 1 })]],
  ['broken_link [0].currentDepth', chainOf({ currentDepth: 1 })],
  ['depth_exceeded [1].currentDepth', chainOf({ maxDepth: 0 }, {})],
  ['untrusted_root [0].delegatedBy', delegate(agent, subagent)],
  ['unsupported_format [0].record_type', { record_type: 'aps:authority-delegation:v1' }],
  ['too_long $', chainOf(...Array(11).fill({}))],
  ['too_long [0]', chainOf({ note: 'x'.repeat(65_536) })],
  ['malformed $', []],
  ['malformed [0]', null],
  ['malformed [0].delegatedBy', chainOf({ delegatedBy: createDid(principal.hex) })],
  ['malformed [0].delegatedTo', chainOf({ delegatedTo: 'somebody' })],
  ['malformed [0].expiresAt', chainOf({ expiresAt: '2099-01-01T00:00:00' })],
  ['malformed [0].spendLimit', chainOf({ spendLimit: 19.99 })],
  ['malformed [0].currency', chainOf({ currency: 'dollars' })],
])('%s', (error, chain) => expect(errorsOf(chain)).toEqual([error]));

test('ten links pass, as does a delegate named by DID', () => {
  expect(errorsOf(chainOf(...Array(10).fill({})))).toEqual([]);
  expect(errorsOf(chainOf({ delegatedTo: createDid(agent.hex, 'aps') }, {}))).toEqual([]);
});

test('validity includes both ends and allows no skew', () => {
  const chain = chainOf({ notBefore: '2030-01-01T00:00:00Z', expiresAt: '2030-01-01T01:00:00+01:00' });
  const now = Date.UTC(2030, 0);
  expect(errorsOf(chain, { now })).toEqual([]);
  expect(errorsOf(chain, { now: now - 1 })).toEqual(['not_yet_valid [0].notBefore']);
  expect(errorsOf(chain, { now: new Date(now + 1) })).toEqual(['expired [0].expiresAt']);
  expect(() => verify(chain, { now: new Date('never') })).toThrow(/now/);
});

test('a root is pinned in any spelling, and an empty list trusts nobody', () => {
  for (const root of [principal.hex, createDid(principal.hex), `did:aps:${principal.hex}`]) {
    expect(verify(chainOf({}), { trustedRoots: new Set([root]) }).valid).toBe(true);
  }
  expect(verify(chainOf({}), { trustedRoots: [] }).valid).toBe(false);
});

test('revoking any link ends the chain', () => {
  const chain = chainOf({}, {});
  expect(errorsOf(chain, { revoked: [verify(chain).links[0].id] })).toEqual(['revoked [0]']);
  expect(errorsOf(chain, { revoked: new Set([chain[1].delegationId]) })).toEqual(['revoked [1]']);
});
