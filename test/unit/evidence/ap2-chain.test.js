import { hash } from 'node:crypto';
import { createKey, digest, disclose, signJwt } from '../../support/evidence.js';
import { build, claims, header, now, set, verify } from './setup.js';

const stranger = createKey();
const chains = (edit, options) => build('ap2Chains', edit, { receipts: false, ...options });
const payment = (...endings) => endings.map((ending) => `ap2_payment_chain_${ending}`);
const FORGED = payment('signature_invalid', 'sd_jwt_conformance_invalid');

test.each([
  ['a forged root', { paymentRoot: set({ key: stranger }) }, FORGED],
  ['a forged leaf', { paymentLeaf: set({ key: stranger }) }, FORGED],
  ['a leaf under another root', { paymentLeaf: claims({ sd_hash: digest('a') }) }, payment('sd_hash_mismatch')],
  ['a leaf with no link', { paymentLeaf: claims({ sd_hash: undefined }) }, payment('sd_hash_missing')],
  ['a leaf with no nonce', { paymentLeaf: claims({ nonce: undefined }) }, payment('claims_missing')],
  ['a leaf that delegates on', { paymentLeaf: header({ typ: 'kb+sd-jwt+kb' }) }, payment('typ_mismatch')],
  ["VI's spelling of typ", { paymentLeaf: header({ typ: 'kb-sd-jwt' }) }, []],
  ['an expired open mandate', { openPayment: set({ exp: now - 301 }) }, ['vi_mandate_expired']],
  [
    'a cart of something else',
    { cart: (cart) => (cart.line_items[0].item.id = 'hat') },
    ['vi_constraint_failed:checkout.line_items'],
  ],
  [
    'too much money',
    { closedPayment: (mandate) => mandate.payment_amount.amount++ },
    ['vi_constraint_failed:payment.amount_range'],
  ],
])('%s', (_name, edit, errors) => {
  expect(verify(chains(edit)).errors).toEqual(errors);
});

test('chains of two purchases do not make one', () => {
  const ap2 = { ...chains().ap2, paymentChain: chains().ap2.paymentChain };
  expect(verify({ ap2 }).errors).toEqual([
    'vi_checkout_payment_binding_mismatch',
    'vi_constraint_failed:payment.reference',
  ]);
});

test('a chain must be closed, show its open mandate, and not come with a VI chain', () => {
  const { ap2 } = chains();
  const open = { paymentChain: `${ap2.paymentChain.split('~~')[0]}~` };
  expect(verify({ ap2: open }).errors).toContain('ap2_payment_chain_not_closed');
  const withheld = verify(chains({ paymentRoot: set({ disclosures: [] }) }));
  expect(withheld).toMatchObject({ errors: expect.arrayContaining(payment('mandate_missing')), mandate: null });
  expect(verify({ ap2, vi: build('immediate').vi }).errors).toEqual(['evidence_chains_mixed']);
});

test("a sub-agent is held to its own constraints and its principal's, over SHA-384 and issuer_jwt_hash", () => {
  const agentKey = createKey();
  const delegated = (amount, max) => {
    const { ap2 } = chains(
      { closedPayment: (mandate) => (mandate.payment_amount.amount = amount) },
      { agentKey, amount: 100 },
    );
    const [root, leaf] = ap2.paymentChain.split('~~');
    const hop = (typ, key, mandate, link) => {
      const delegate_payload = [{ '...': hash('sha384', mandate, 'base64url') }];
      const payload = { iat: now, aud: 'a', nonce: 'n', _sd_alg: 'sha-384', delegate_payload, ...link };
      return `${signJwt({ header: { alg: 'ES256', typ }, payload, key })}~${mandate}~`;
    };
    const constraints = [{ type: 'payment.amount_range', currency: 'USD', max }];
    const open = disclose({ vct: 'mandate.payment.open.1', cnf: { jwk: stranger.jwk }, constraints });
    const middle = hop('kb+sd-jwt+kb', agentKey, open, { issuer_jwt_hash: digest(root.split('~')[0]) });
    const last = hop('kb+sd-jwt', stranger, leaf.split('~')[1], { sd_hash: hash('sha384', middle, 'base64url') });
    return verify({ ap2: { ...ap2, paymentChain: `${root}~~${middle}~${last}` } }).errors;
  };
  expect(delegated(50, 50)).toEqual([]);
  expect(delegated(51, 50)).toEqual(['vi_constraint_failed:payment.amount_range']);
  expect(delegated(101, 500)).toEqual(['vi_constraint_failed:payment.amount_range']);
});
