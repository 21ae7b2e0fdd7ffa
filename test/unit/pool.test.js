import fc from 'fast-check';
import { poolOf, splitPool } from '../../shared/money/pool.ts';

test.each([
  [100n, 0.29, 29n],
  [7500n, 0.1, 750n],
  [999n, 0.15, 149n],
  [10n ** 24n + 7n, 0.07, 7n * 10n ** 22n],
  [10n ** 9n, 1e-7, 100n],
  [5n, 1, 5n],
  [5n, 0, 0n],
  [-500n, 0.5, 0n],
])('the pool of %s at %s is %s', (net, share, pool) => {
  expect(poolOf(net, share)).toBe(pool);
});

test.each([NaN, -0.1, 1.5, Infinity])('a share of %s is refused', (share) => {
  expect(() => poolOf(1n, share)).toThrow(expect.objectContaining({ code: 'invalid_share' }));
  expect(() => splitPool(1n, { a: share })).toThrow(expect.objectContaining({ code: 'invalid_share' }));
});

test.each([
  [100n, { c: 1 / 3, b: 1 / 3, a: 1 / 3 }, { a: 34n, b: 33n, c: 33n }, 0n],
  // As doubles, 0.65 is a little more and 0.35 a little less, which would break the tie the other way.
  [10n, { b: 0.65, a: 0.35 }, { a: 4n, b: 6n }, 0n],
  [1n, { a: 0.4, b: 0.6 }, { b: 1n }, 0n],
  [10n, { a: 0.7, __unsigned__: 0.3 }, { a: 7n }, 3n],
  [10n, {}, {}, 10n],
])('split %#', (pool, distribution, amounts, retained) => {
  const payouts = Object.entries(amounts).map(([creator_key, amount]) => ({ creator_key, amount }));
  expect(splitPool(pool, distribution)).toEqual({ payouts, retained });
});

test('payouts and the retained part add up to the pool, each within one unit of its exact part', () => {
  const weights = fc.dictionary(fc.constantFrom('a', 'b', 'c', 'd', '__unsigned__'), fc.integer({ min: 1, max: 1e6 }));
  const property = fc.property(fc.bigInt(0n, 10n ** 30n), weights, (pool, weights) => {
    const distribution = Object.fromEntries(Object.entries(weights).map(([key, weight]) => [key, weight / 1e6]));
    const total = BigInt(Object.values(weights).reduce((sum, weight) => sum + weight, 0));
    const { payouts, retained } = splitPool(pool, distribution);
    expect(payouts.reduce((sum, { amount }) => sum + amount, retained)).toBe(pool);
    for (const { creator_key, amount } of payouts) {
      expect([0n, 1n]).toContain(amount - (pool * BigInt(weights[creator_key])) / total);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});
