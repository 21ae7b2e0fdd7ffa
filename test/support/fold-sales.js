import { factsOfMessage, mergeFacts, orderKeysOf, summarize } from '../../shared/sales/index.ts';

export const ARRIVAL = Date.parse('2026-06-01T00:00:00Z');

let count = 0;

/** The facts of a message, with whatever its forwarder adds. */
export const factsOf = (message, caller = {}) =>
  factsOfMessage({ id: `msg_${++count}`, received_at: ARRIVAL, message, ...caller });

/** Folds facts as the service does: sales that share a key become one, and pass through JSON to be stored. */
export function foldFacts(list) {
  let sales = [];
  for (const facts of list.flat()) {
    const keys = new Set(orderKeysOf(facts));
    const touched = sales.filter((sale) => orderKeysOf(sale).some((key) => keys.has(key)));
    const merged = JSON.parse(JSON.stringify(touched.reduce(mergeFacts, facts)));
    sales = [...sales.filter((sale) => !touched.includes(sale)), merged];
  }
  return sales.sort((a, b) => (orderKeysOf(a)[0] < orderKeysOf(b)[0] ? -1 : 1));
}

/** The sales that messages and facts come to. */
export function salesOf(inputs, options) {
  const facts = inputs.map((input) => (Array.isArray(input) || input.keys ? input : factsOf(input)));
  return foldFacts(facts).map((sale) => summarize(sale, options));
}

export function saleOf(inputs, options) {
  const sales = salesOf(inputs, options);
  expect(sales).toHaveLength(1);
  return { ...sales[0], checks: sales[0].findings.map(({ check }) => check) };
}

/** A vector's input, with its header names in lowercase as ingestion hands them on. */
export const messageOfVector = ({ input: { headers = {}, ...message } }) => ({
  ...message,
  headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
});
