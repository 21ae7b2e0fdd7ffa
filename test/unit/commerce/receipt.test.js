import { signAps } from '../../../shared/commerce/aps-signing.ts';
import { commercePreflightFromManifest, generateCommerceReceiptFromIntent } from '../../../shared/commerce/bridge.ts';
import { verifyDelegationChain } from '../../../shared/commerce/chain.ts';
import { verifyCommerceReceipt } from '../../../shared/commerce/receipt.ts';
import { parseAgentJson } from '../../../shared/identity/agent-json.ts';
import { createDid } from '../../../shared/identity/did.ts';
import { agent, chainOf, manifestWith, principal, subagent } from '../../support/delegations.js';

const manifest = manifestWith({}, { identity: { did: 'did:web:shop.example' } });
const chain = chainOf({}, {});
const generate = (delegation, keys, options) =>
  generateCommerceReceiptFromIntent(manifest, 'buy', delegation, keys, options);
const receipt = generate(chain, subagent, { quantity: 2, sessionId: 'cs_1', preflightId: 'pf_1' });
const linksOf = (delegations) => verifyDelegationChain(delegations, { trustedRoots: 'any' }).links;
const refusal = (code) => expect.objectContaining({ code });

test('a receipt has the full attribution chain', () => {
  expect(receipt).toMatchObject({
    delegationId: chain[1].delegationId,
    delegationChain: [principal.hex, agent.hex, subagent.hex],
    action: { target: 'https://shop.example/buy', spend: { amount: 5000, currency: 'usd' } },
    checkout: { items: [{ skuId: 'buy', quantity: 2, unitPrice: 2500 }], totalAmount: 5000 },
    intent: { name: 'buy' },
  });
});

test('its beneficiary is the principal', () => expect(receipt.beneficiary).toBe(createDid(principal.hex, 'aps')));

test("it has the service's DID", () => expect(receipt.service.did).toBe('did:web:shop.example'));

test('end to end: parse, preflight, receipt, verify', () => {
  const parsed = parseAgentJson(JSON.stringify(manifest));
  const options = { trustedRoots: [principal.hex], sessionId: 'cs_2', preflightId: 'pf_2' };
  expect(commercePreflightFromManifest(parsed, 'buy', chain, options).permitted).toBe(true);
  const signed = generateCommerceReceiptFromIntent(parsed, 'buy', chain, { privateKey: subagent.privateKey }, options);
  expect(verifyCommerceReceipt(JSON.parse(JSON.stringify(signed)), { links: linksOf(chain) })).toMatchObject({
    valid: true,
    signer: subagent.publicKey,
    principal: principal.publicKey,
    amount: 2500n,
    currency: 'USD',
    booking: { amount: 2500n, currency: 'USD' },
    sessionId: 'cs_2',
    preflightId: 'pf_2',
    delegationId: chain[1].delegationId,
    merchant: 'shop.example',
    completed: true,
  });
});

test('nothing is signed that the preflight does not permit, or by another key', () => {
  const wary = chainOf({ humanApprovalThreshold: 1 });
  expect(() => generate(chainOf({ spendLimit: 1 }), agent)).toThrow(refusal('preflight_denied'));
  expect(() => generate(chain, subagent, { revoked: [chain[0].delegationId] })).toThrow(refusal('preflight_denied'));
  expect(() => generate(wary, agent)).toThrow(refusal('approval_required'));
  expect(verifyCommerceReceipt(generate(wary, agent, { approved: true })).valid).toBe(true);
  expect(() => generate(chain, agent)).toThrow(refusal('wrong_signer'));
  expect(() => generate(chain, { publicKey: subagent.hex, privateKey: agent.privateKey })).toThrow(
    refusal('wrong_signer'),
  );
  expect(() => generate(chain, { privateKey: 'abc' })).toThrow(refusal('invalid_key'));
  expect(() => generate(chain, subagent, { sessionId: '' })).toThrow(refusal('invalid_receipt'));
});

test('under unsigned terms the chain is the signer alone', () => {
  const terms = { agentId: createDid(agent.hex), delegationId: 'd', scope: ['*'], spendLimit: 2500 };
  const result = verifyCommerceReceipt(generate(terms, agent, { beneficiary: 'the owner' }));
  expect(result).toMatchObject({ valid: true, keys: [agent.publicKey], beneficiary: 'the owner' });
  expect(() => generate(terms, subagent)).toThrow(refusal('wrong_signer'));
});

test.each([
  ['base', { amount: 500n, currency: 'eip155:8453/0x833589fcd6edb6e08f4c7c32d4f71b54bda02913' }],
  ['stellar', { amount: 5000n, currency: expect.stringMatching(/^stellar:pubnet\//) }],
  [['base', 'stellar'], undefined],
])('0.0005 USDC on %j is booked in the units of its token', (network, booking) => {
  const priced = manifestWith({ price: { amount: 0.0005, currency: 'USDC', network } });
  const signed = generateCommerceReceiptFromIntent(priced, 'buy', chainOf({ currency: 'USDC' }), agent);
  expect(verifyCommerceReceipt(signed)).toMatchObject({ amount: 500n, currency: 'USDC', booking });
});

describe('verifyCommerceReceipt', () => {
  const resigned = (fields) => signAps({ ...receipt, ...fields }, subagent);
  const withCheckout = (fields) => resigned({ checkout: { ...receipt.checkout, ...fields } });

  test.each([
    ['bad_signature', 'signature', { ...receipt, preflightId: 'pf_other' }],
    ['bad_signature', 'signature', signAps(receipt, agent)],
    ['amount_mismatch', 'action.spend', withCheckout({ totalAmount: 1 })],
    ['amount_mismatch', 'action.spend', withCheckout({ totalCurrency: 'eur' })],
    ['chain_mismatch', 'beneficiary', resigned({ beneficiary: createDid(agent.hex) })],
    ['chain_mismatch', 'agentId', resigned({ agentId: agent.hex })],
    ['malformed', 'checkout.sessionId', withCheckout({ sessionId: 'a\0' })],
    ['malformed', 'delegationChain', resigned({ delegationChain: [] })],
    ['malformed', '$', null],
  ])('refuses with %s at %s', (rule, path, bad) => {
    expect(verifyCommerceReceipt(bad)).toEqual({ valid: false, errors: [{ rule, path, message: expect.any(String) }] });
  });

  test('the principal is only a claim until the links are given', () => {
    const claiming = resigned({ delegationChain: [principal.hex, subagent.hex] });
    expect(verifyCommerceReceipt(claiming).valid).toBe(true);
    expect(verifyCommerceReceipt(claiming, { links: linksOf(chain) }).valid).toBe(false);
    expect(verifyCommerceReceipt(receipt, { links: linksOf(chainOf({}, {})) }).valid).toBe(false);
  });

  test('a cancelled checkout is not completed', () => {
    expect(verifyCommerceReceipt(withCheckout({ status: 'cancelled' }))).toMatchObject({
      valid: true,
      completed: false,
    });
  });
});
