import fc from 'fast-check';
import { commercePreflightFromManifest } from '../../../shared/commerce/bridge.ts';
import { verifyDelegationChain } from '../../../shared/commerce/chain.ts';
import { offerFromCapability } from '../../../shared/commerce/offer.ts';
import { runGates } from '../../../shared/commerce/preflight.ts';
import { findingSchema } from '../../../shared/findings.ts';
import { agent, agentDocumentWith, chainOf, manifestWith, principal } from '../../support/delegations.js';

const preflight = (delegation, options, intent) =>
  commercePreflightFromManifest(manifestWith(intent), 'buy', delegation, options);
const failures = ({ checks }) => checks.filter(({ passed }) => !passed).map(({ check }) => check);
const findingOf = ({ findings }, name) => findings.find(({ check }) => check === name);
const verified = (...terms) => verifyDelegationChain(chainOf(...terms), { trustedRoots: [principal.hex] });
const unsigned = (terms) => ({
  agentId: 'shopper',
  delegationId: 'd',
  scope: ['commerce'],
  spendLimit: 10_000,
  ...terms,
});

describe.each([
  ['a chain', (terms) => chainOf(terms, { spendLimit: undefined, scope: terms.scope ?? ['commerce:checkout'] })],
  ['one delegation', (terms) => chainOf(terms)[0]],
  ['unsigned terms', unsigned],
])('the four gates, for %s', (_name, delegationWith) => {
  test.each([
    [{}, 'permit', []],
    [{ scope: ['commerce:buy'], spendLimit: 2500, humanApprovalThreshold: 2500 }, 'permit', []],
    [{ approvedMerchants: ['Shop.Example'] }, 'permit', []],
    [{ approvedMerchants: [] }, 'permit', []],
    [{ scope: ['commerce:browse'] }, 'deny', ['delegation_scope']],
    [{ spentAmount: 7501 }, 'deny', ['spend_limit']],
    [{ spendLimit: 0 }, 'deny', ['spend_limit']],
    [{ approvedMerchants: ['example', 'api.shop.example'] }, 'deny', ['merchant_whitelist']],
    [{ humanApprovalThreshold: 2499 }, 'needs_approval', ['human_approval']],
    [{ humanApprovalThreshold: 0, spendLimit: 1 }, 'deny', ['spend_limit', 'human_approval']],
  ])('%j gives %s', (terms, decision, failed) => {
    const result = preflight(delegationWith(terms));
    expect(result).toMatchObject({ decision, permitted: decision === 'permit', checks: { length: 4 } });
    expect(failures(result)).toEqual(failed);
    expect(result.blockedReason === undefined).toBe(decision === 'permit');
    expect(result.warnings).toHaveLength(failed.includes('human_approval') ? 1 : 0);
  });
});

test('an unknown intent is a lone failed check', () => {
  const { decision, checks } = commercePreflightFromManifest(manifestWith(), 'constructor', chainOf({}));
  expect({ decision, checks }).toMatchObject({ decision: 'deny', checks: [{ check: 'intent_exists', passed: false }] });
});

test('approval answers its own gate and no other', () => {
  expect(preflight(chainOf({ humanApprovalThreshold: 1 }), { approved: true }).decision).toBe('permit');
  expect(preflight(chainOf({ spendLimit: 1 }), { approved: true }).decision).toBe('deny');
});

test('a delegation cannot pass as unsigned terms, nor unsigned terms as pinned', () => {
  const { signature, ...stripped } = chainOf({})[0];
  expect(preflight({ ...stripped, agentId: 'shopper' }).decision).toBe('deny');
  expect(preflight(unsigned(), { trustedRoots: [principal.hex] }).decision).toBe('deny');
});

describe('money', () => {
  const priced = (price, options, terms) =>
    preflight(chainOf({ spendLimit: undefined, ...terms }), options, { price: { currency: 'USD', ...price } });
  const perUnit = { amount: 0.1, model: 'per_unit', unit_param: 'n' };

  test.each([
    [{ amount: 19.99 }, {}, '1999'],
    [{ amount: 0.0005, currency: 'USDC' }, {}, '500'],
    [{ amount: 1e-7, currency: 'USDC' }, { quantity: 30 }, '3'],
    [{ amount: 5, model: 'flat' }, { quantity: 3 }, '500'],
    [perUnit, { quantity: 3 }, '30'],
    [perUnit, { parameters: { n: ['a', 'b'] } }, '20'],
    [perUnit, { parameters: { n: '1.5' } }, '15'],
  ])('%j with %j is exactly %s', (price, options, amount) => {
    expect(priced(price, options)).toMatchObject({ decision: 'permit', price: { amount }, warnings: [] });
  });

  test('every price in cents, times any quantity, is exact', () => {
    const exact = fc.property(fc.nat(1e9), fc.integer({ min: 1, max: 1e5 }), (cents, quantity) => {
      const { price } = preflight(unsigned(), { quantity }, { price: { amount: cents / 100, currency: 'USD' } });
      expect(price.amount).toBe(String(cents * quantity));
    });
    fc.assert(exact, { seed: 1 });
  });

  test('a fraction of a cent is rounded up, and says so', () => {
    expect(priced({ amount: 0.001 })).toMatchObject({
      price: { amount: '1' },
      warnings: [expect.stringMatching(/0.01/)],
    });
  });

  test.each([
    ['400 USD on a 500-cent EUR budget', { amount: 400 }, {}, { spendLimit: 500, currency: 'eur' }],
    ['1 USD on a 500-cent EUR budget', { amount: 1 }, {}, { spendLimit: 500, currency: 'eur' }],
    ['USDC on a budget that names no currency', { amount: 0.0005, currency: 'USDC' }, {}, { spendLimit: 1e9 }],
    ['USD on a USDC budget', { amount: 1 }, {}, { spendLimit: 1e9, currency: 'usdc' }],
    ['USDC under a USD threshold', { amount: 1e6, currency: 'USDC' }, {}, { humanApprovalThreshold: 1 }],
    ['no quantity', perUnit, {}, {}],
    ['two quantities', perUnit, { quantity: 1, parameters: { n: 9 } }, {}],
    ['an unreadable quantity', perUnit, { parameters: { n: {} } }, {}],
    ['a negative quantity', perUnit, { quantity: -1 }, {}],
    ['half a call', { amount: 1 }, { quantity: 0.5 }, {}],
    ['an enormous price', { amount: 1e300 }, {}, {}],
    ['a network that is not offered', { amount: 1, currency: 'USDC', network: 'base' }, { network: 'solana' }, {}],
  ])('%s is denied', (_name, price, options, terms) => {
    expect(failures(priced(price, options, terms))).toEqual(['spend_limit']);
  });

  test('a free intent passes an empty budget in any currency', () => {
    const result = preflight(chainOf({ spendLimit: 0, currency: 'JPY' }), {}, { price: undefined });
    expect(result).toMatchObject({ decision: 'permit', price: null });
  });

  test('an intent priced only under x402 is not free', () => {
    const under = (x402) => preflight(chainOf({ currency: 'USDC' }), {}, { price: undefined, payments: { x402 } });
    expect(under({ direct_price: 0.002 }).price).toEqual({ amount: '2000', currency: 'USDC', quantity: 1 });
    expect(under({ network_pricing: [{ network: 'base', direct_price: 1 }] }).decision).toBe('deny');
  });
});

describe('runGates', () => {
  const offer = (policies, capability, options) =>
    offerFromCapability(agentDocumentWith(capability, { policies }), 'book', options);

  test("charges every limited link, and stops at any link's limit", () => {
    const chain = verified({}, { spendLimit: undefined }, { spendLimit: 5000 });
    const [root, , last] = chain.links;
    const after = (link, amount) => runGates(offer(), chain, { spent: new Map([[link.id, amount]]) });
    expect(after(root, 7500n).charges).toEqual([root, last].map(({ id }) => ({ linkId: id, amount: '2500' })));
    expect(after(root, 7501n)).toMatchObject({ decision: 'deny', charges: [] });
    expect(after(last, 2501n).decision).toBe('deny');
    expect(runGates(offer(), chain, { revoked: [root.id] }).decision).toBe('deny');
  });

  test('a budget of invocations counts calls, free ones too', () => {
    const chain = verified({ spendLimit: 2, spendLimitUnit: 'invocations' });
    expect(runGates(offer(), chain).charges).toMatchObject([{ amount: '1' }]);
    expect(runGates(offer(undefined, { price: undefined }, { quantity: 3 }), chain).decision).toBe('deny');
  });

  test.each([
    [{ humanApprovalFor: ['book'] }, 'needs_approval'],
    [{ humanApprovalAtOrAbove: { amount: 2500, currency: 'USD' } }, 'needs_approval'],
    [{ humanApprovalAtOrAbove: { amount: 2501, currency: 'USD' } }, 'permit'],
    [{ humanApprovalAtOrAbove: { amount: 9999, currency: 'JPY' } }, 'needs_approval'],
  ])('the agent/1 policy %j gives %s', (policies, decision) => {
    expect(runGates(offer(policies), verified({})).decision).toBe(decision);
  });
});

describe('findings', () => {
  const layer = ({ findings }, name) => findings.filter((finding) => finding.layer === name);

  test.each([
    ['a permit', 'buy', chainOf({}), 'pass pass pass pass'],
    ['a wait for approval', 'buy', chainOf({ humanApprovalThreshold: 1 }), 'pass pass pass pass'],
    ['an overspend', 'buy', chainOf({ spendLimit: 1 }), 'pass pass fail pass'],
    ['a missing scope', 'buy', chainOf({ scope: [] }), 'fail pass pass fail'],
    ['an expired chain', 'buy', chainOf({ expiresAt: '2021-01-01T00:00:00Z' }), 'pass fail pass fail'],
    ['an unreadable chain', 'buy', 'nonsense', 'fail fail fail fail'],
    ['an unknown intent', 'other', chainOf({}), 'fail pass fail fail'],
    ['unsigned terms', 'buy', unsigned(), 'pass warn pass warn'],
  ])('%s has the structural four, whomever the engine trusts', (_name, intent, delegation, results) => {
    const run = (options) => commercePreflightFromManifest(manifestWith(), intent, delegation, options);
    const result = run();
    const found = layer(result, 'structural');
    expect(found.map(({ check }) => check).join()).toBe('scope_membership,chain_validity,spend_limit,floor_compliance');
    expect(found.map((finding) => finding.result).join(' ')).toBe(results);
    expect(layer(run({ trustedRoots: [agent.hex] }), 'structural')).toEqual(found);
    expect(JSON.parse(JSON.stringify(run()))).toEqual(result);
    expect(findingSchema.array().parse(result.findings)).toEqual(result.findings);
    expect(new Set(layer(result, 'trust').map(({ engine }) => engine))).toEqual(new Set(['tributary']));
  });

  test('they say what was not authenticated', () => {
    expect(findingOf(preflight(unsigned()), 'chain_validity').reason).toMatch(/nothing about them is authenticated/);
    const rootTrust = (trustedRoots) => findingOf(preflight(chainOf({}), { trustedRoots }), 'root_trust').result;
    expect([undefined, [principal.hex], [agent.hex]].map(rootTrust)).toEqual(['warn', 'pass', 'fail']);
  });
});
