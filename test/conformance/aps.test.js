import { signAps, signedBytes } from '../../shared/commerce/aps-signing.ts';
import { verifyDelegationChain } from '../../shared/commerce/chain.ts';
import { verifyCommerceReceipt } from '../../shared/commerce/receipt.ts';
import { party, principal, subagent } from '../support/delegations.js';
import { describeVectors, readVector } from '../support/vectors.js';

describeVectors('APS', () => {
  const verify = (chain, at) => verifyDelegationChain(chain, { trustedRoots: [principal.hex], now: new Date(at) });
  const rulesOf = ({ errors }) => errors.map(({ rule }) => rule);
  const delegations = readVector('aps/delegations.json');

  test.each(Object.entries(readVector('aps/keys.json')))('the %s key', (name, { publicKeyHex }) => {
    expect(party(name).hex).toBe(publicKeyHex);
  });

  test.each(delegations.cases)('delegation $name', ({ name, delegation, signedText, packageResult }) => {
    const result = verify(delegation, delegations.verifyAt);
    expect(signedBytes(delegation).toString()).toBe(signedText);
    expect(result.valid).toBe(packageResult.valid);
    expect(rulesOf(result)).toEqual({ expired: ['expired'], 'edited-after-signing': ['bad_signature'] }[name] ?? []);
  });

  test.each(readVector('aps/chains.json').cases)('chain $name', ({ chain, verifyAt, expectValid }) => {
    expect(rulesOf(verify(chain, verifyAt))).toEqual(expectValid ? [] : ['widened']);
  });

  test.each(readVector('aps/receipts.json').cases)('receipt $name', ({ receipt, signedText, packageResult }) => {
    expect(signedBytes(receipt).toString()).toBe(signedText);
    expect(signAps(receipt, subagent).signature).toBe(receipt.signature);
    const { chain, verifyAt } = readVector('aps/chains.json').cases[0];
    expect(verifyCommerceReceipt(receipt, verify(chain, verifyAt))).toMatchObject(
      packageResult.valid
        ? { valid: true, principal: principal.publicKey, amount: 100n, currency: 'USD', sessionId: 'cs_test_0001' }
        : { valid: false },
    );
  });
});
