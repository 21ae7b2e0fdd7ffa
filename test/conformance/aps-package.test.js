import * as aps from 'agent-passport-system';
import { commercePreflightFromManifest, generateCommerceReceiptFromIntent } from '../../shared/commerce/bridge.ts';
import { verifyCommerceReceipt } from '../../shared/commerce/receipt.ts';
import { createDid } from '../../shared/identity/did.ts';
import { chainOf, manifestWith } from '../support/delegations.js';

describe('agent-passport-system, both ways', () => {
  const [owner, agent, subagent] = [aps.generateKeyPair(), aps.generateKeyPair(), aps.generateKeyPair()];
  const root = aps.createDelegation({
    delegatedBy: owner.publicKey,
    delegatedTo: agent.publicKey,
    scope: ['commerce:*'],
    spendLimit: 50_000,
    maxDepth: 1,
    expiresInHours: 48,
    privateKey: owner.privateKey,
  });
  const child = aps.subDelegate({
    parentDelegation: root,
    delegatedTo: subagent.publicKey,
    scope: ['commerce:checkout'],
    spendLimit: 2500,
    privateKey: agent.privateKey,
  });
  const chain = [root, child];

  test('its delegations verify here', () => {
    const preflight = (options) => commercePreflightFromManifest(manifestWith(), 'buy', chain, options).decision;
    expect(preflight({ trustedRoots: [aps.createDID(owner.publicKey)] })).toBe('permit');
    expect(preflight({ quantity: 2 })).toBe('deny');
  });

  test('its plain commerce terms are read here', () => {
    const terms = aps.createCommerceDelegation({ agentId: 'shopper', delegationId: 'd1', spendLimit: 2500 });
    expect(commercePreflightFromManifest(manifestWith(), 'buy', terms).decision).toBe('permit');
  });

  test('its receipts verify here', () => {
    const receipt = aps.signCommerceReceipt({
      agentId: 'shopper',
      delegationId: child.delegationId,
      actionType: 'commerce:complete_checkout',
      target: 'https://shop.example/buy',
      method: 'POST',
      merchantName: 'shop.example',
      session: {
        id: 'cs_1',
        status: 'completed',
        items: [{ skuId: 'buy', name: 'Thé', quantity: 1, unitPrice: { amount: 2500, currency: 'usd' } }],
        totals: { total: { amount: 2500, currency: 'usd' } },
      },
      delegationChain: [owner.publicKey, agent.publicKey, subagent.publicKey],
      beneficiary: 'the owner',
      privateKey: subagent.privateKey,
    });
    expect(verifyCommerceReceipt(receipt)).toMatchObject({ valid: true, amount: 2500n, completed: true });
  });

  test('our receipts verify there, and trace to the principal', () => {
    const receipt = generateCommerceReceiptFromIntent(manifestWith(), 'buy', chain, subagent, { preflightId: 'pf_1' });
    const received = JSON.parse(JSON.stringify(receipt));
    expect(aps.verifyCommerceReceipt(received, subagent.publicKey)).toEqual({ valid: true, errors: [] });
    const trace = aps.traceBeneficiary(received, chain, new Map([[owner.publicKey, { principalId: 'the owner' }]]));
    expect(trace).toMatchObject({ verified: true, beneficiary: 'the owner', totalDepth: 2 });
  });

  test('our delegations and DIDs are accepted there', () => {
    const [delegation] = chainOf({ currency: 'EUR', note: null, extra: { z: [null, 'é'], 10: 1, 9: 2 } });
    expect(aps.verifyDelegation(delegation).errors).toEqual([]);
    expect(aps.publicKeyFromDID(createDid(owner.publicKey, 'aps'))).toBe(owner.publicKey);
  });
});
