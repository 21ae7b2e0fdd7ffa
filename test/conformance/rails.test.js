import fc from 'fast-check';
import { detectTransaction } from '../../shared/detection/index.ts';
import { isStorable } from '../../shared/json.ts';
import { redactMessage } from '../../shared/rails/redact.ts';
import { mergeFacts, summarize } from '../../shared/sales/index.ts';
import { factsOf, messageOfVector, saleOf } from '../support/fold-sales.js';
import { describeVectors, readVector, readVectors } from '../support/vectors.js';

const RAILS = ['acp', 'ucp', 'x402', 'mpp', 'ap2', 'a2a-x402'];
const railVectors = () =>
  RAILS.flatMap((rail) => readVectors(`rails/${rail}`).map(([name, vector]) => [`${rail}/${name}`, vector]));

describeVectors('detection vectors', () => {
  const cases = readVectors('atrib/payments-profile/detection/cases');
  test('are all there', () => expect(cases).toHaveLength(21));

  test.each(cases)('%s', (_, { input, expected }) => {
    const found = detectTransaction(input.tool_name, input.response, input.headers);
    expect([found.detected, found.protocol ?? null]).toEqual([expected.detected, expected.protocol]);
    if ('checkout_url' in expected) expect(found.checkoutUrl).toBe(expected.checkout_url);
  });
});

/** The labels count a test network as paid, and have null for a message that cannot tell. */
const paidLabel = ({ payment, reason }) =>
  payment === 'pending' ? null : payment === 'paid' || reason === 'test_network';

describeVectors('rail vectors', () => {
  const cases = railVectors();
  test('are all there', () => expect(cases).toHaveLength(44));

  test.each(cases)('%s', (name, vector) => {
    const { expected, input } = vector;
    const message = messageOfVector(vector);
    const sale = saleOf([message]);
    // This label says that it assumes a currency with two decimals.
    const { refunded } = name.endsWith('string-refund') ? saleOf([message], { currency: 'USD' }) : sale;
    expect({
      detected: sale.detected,
      protocol: sale.detection?.protocol ?? null,
      paid: paidLabel(sale),
      order_key: sale.identified ? sale.order_key : null,
      amount: sale.amount?.toString(),
      currency: sale.currency ?? undefined,
      refunded: 'refunded' in expected ? String(refunded) : undefined,
    }).toEqual(expected);
    expect(detectTransaction(input.tool_name, input.body, input.headers).protocol ?? null).toBe(expected.protocol);
    expect(factsOf(redactMessage(input).message, { id: 'm' })).toEqual(factsOf(message, { id: 'm' }));
    expect(JSON.stringify(factsOf(message))).not.toMatch(/smith|doe|@|street|0x857b/i);
  });

  test("AP2's own receipts and mandates make one sale with an amount", () => {
    const { ap2 } = readVector('ap2-vi/ap2-sdk-receipts.json').bundle;
    const payment = { payment_receipt: ap2.paymentReceiptJwt, payment_mandate: ap2.closedPaymentMandate };
    const checkout = { checkout_receipt: ap2.checkoutReceiptJwt, checkout_mandate: ap2.closedCheckoutMandate };
    const expected = {
      order_key: 'fixture-pisp/pay_reference_sdk_1',
      payment: 'paid',
      amount: 19900n,
      currency: 'USD',
      checks: [],
    };
    expect(saleOf([{ body: checkout }, { body: payment }])).toMatchObject(expected);
    expect(saleOf([{ body: { ap2 } }])).toMatchObject(expected);
  });

  test("AP2's sample chain gives its checkout receipt an amount, but no payment", () => {
    const { tool_result, ap2_chains } = readVector('ap2-vi/ap2-sample-human-not-present.json');
    const body = { ...tool_result, checkout_mandate: ap2_chains.checkout, payment_mandate: ap2_chains.payment };
    expect(saleOf([{ body }])).toMatchObject({ payment: 'pending', amount: 9999n, currency: 'USD', checks: [] });
  });

  test('a commerce receipt waits for its order', () => {
    const { receipt } = readVector('aps/receipts.json').cases[0];
    expect(saleOf([{ body: receipt }])).toMatchObject({ order_key: 'cs_test_0001', payment: 'pending', amount: 100n });
  });
});

const ODD_VALUES = [
  null,
  true,
  0,
  -1,
  12.5,
  1e21,
  '',
  '12',
  '1.000',
  '\0',
  '\ud800',
  'x'.repeat(400),
  [],
  [null],
  {},
  'a.b.c',
];

/** Replaces the member that the steps lead to, going inside encoded headers too. */
function mutate(value, [step, ...rest], replacement) {
  if (typeof value === 'string' && step !== undefined && value.startsWith('eyJ') && !value.includes('.')) {
    const decoded = JSON.parse(Buffer.from(value, 'base64').toString());
    return Buffer.from(JSON.stringify(mutate(decoded, [step, ...rest], replacement))).toString('base64');
  }
  const names = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  if (step === undefined || names.length === 0) return replacement;
  const name = names[step % names.length];
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [name]: mutate(value[name], rest, replacement),
  });
}

const stringsIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(stringsIn)
    : typeof value === 'string'
      ? [value]
      : [];

describeVectors('mutated rail vectors', () => {
  const mutation = fc.tuple(
    fc.array(fc.nat(40), { minLength: 1, maxLength: 6 }),
    fc.oneof(fc.constantFrom(...ODD_VALUES), fc.jsonValue({ maxDepth: 2 })),
  );
  const mutant = fc
    .tuple(
      fc.constantFrom(...railVectors().map(([, vector]) => messageOfVector(vector))),
      fc.array(mutation, { minLength: 1, maxLength: 3 }),
    )
    .map(([message, mutations]) =>
      mutations.reduce((now, [steps, replacement]) => {
        if (now.body !== undefined) return { ...now, body: mutate(now.body, steps, replacement) };
        const headers = Object.entries(mutate(now.headers, steps, replacement) ?? {});
        return { ...now, headers: Object.fromEntries(headers.filter(([, value]) => typeof value === 'string')) };
      }, message),
    );

  test('never throw, give storable facts, and give the same facts once redacted', () => {
    const property = fc.property(mutant, (message) => {
      const facts = factsOf(message, { id: 'm' });
      expect(factsOf(redactMessage(message).message, { id: 'm' })).toEqual(facts);
      expect(stringsIn(facts).filter((text) => !isStorable(text) || text.length > 255)).toEqual([]);
      for (const one of facts) {
        const { amount, refunded } = summarize(one, { currency: 'USD' });
        expect((refunded ?? 0n) >= 0n && (amount === null || amount >= (refunded ?? 0n))).toBe(true);
      }
    });
    fc.assert(property, { seed: 402, numRuns: 3000 });
  });

  test('merge in any order and grouping', () => {
    const facts = mutant.map((message) => factsOf(message, { order_key: 'one' })[0]);
    const property = fc.property(facts, facts, facts, (a, b, c) => {
      const all = mergeFacts(mergeFacts(a, b), c);
      expect(mergeFacts(a, a)).toEqual(a);
      expect(mergeFacts(mergeFacts(c, b), mergeFacts(a, c))).toEqual(all);
      expect(summarize(all).order_key).toBe('one');
    });
    fc.assert(property, { seed: 402, numRuns: 500 });
  });
});
