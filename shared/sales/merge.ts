// Every rule here is a minimum, a maximum or a union under a total order. That makes the order and the repetition of
// messages irrelevant.
import { type Adjustment, type Order, OUTCOMES, type Ranked, type Signal, type Total } from '../rails/rail.ts';
import type { PaymentFacts, Said, SaleFacts, Supplied, SuppliedRefund } from './facts.ts';

/** A session can have thousands of receipts, each with a URL and a context of its own. The first few are kept. */
const MAX_CONTENT_IDS = 16;
const MAX_CONTEXTS = 8;

type Scalar = string | number | boolean;
type Join<T> = (a: T, b: T) => T;

const compare = (a: Scalar, b: Scalar): number => (a < b ? -1 : a > b ? 1 : 0);
const compareRanked = (a: Ranked, b: Ranked): number => a[0] - b[0] || compare(a[1], b[1]);
const compareDigits = (a: string, b: string): number => a.length - b.length || compare(a, b);

const either = <T>(a: T | undefined, b: T | undefined, join: Join<T>): T | undefined =>
  a === undefined ? b : b === undefined ? a : join(a, b);

const best: Join<Ranked> = (a, b) => (compareRanked(a, b) <= 0 ? a : b);

const latest = <T extends Scalar>(a: Said<T>, b: Said<T>): Said<T> =>
  (a.at - b.at || compare(a.value, b.value)) >= 0 ? a : b;

/** A sorted set with one member for each id. It takes unsorted lists too. */
function union<T>(a: readonly T[] = [], b: readonly T[] = [], idOf: (member: T) => string, join?: Join<T>) {
  if (a.length + b.length <= 1) return a.length > 0 ? a : b.length > 0 ? b : undefined;
  const members = new Map<string, T>();
  for (const member of [...a, ...b]) {
    const id = idOf(member);
    const known = members.get(id);
    members.set(id, known !== undefined && join ? join(known, member) : member);
  }
  return [...members].sort(([x], [y]) => compare(x, y)).map(([, member]) => member);
}

const texts = <T extends string>(a?: readonly T[], b?: readonly T[]) => union(a, b, (text) => text);

function ranked(a: readonly Ranked[] | undefined, b: readonly Ranked[] | undefined, limit?: number) {
  const members = union(a, b, ([, text]) => text, best);
  return members && members.length > 1 ? members.toSorted(compareRanked).slice(0, limit) : members;
}

const totalId = ({ rank, amount = '', currency = '' }: Total): string => `${rank} ${currency} ${amount}`;

const joinSignals: Join<Signal> = (a, b) => ({
  name: a.name,
  at: either(a.at, b.at, Math.max),
  undated: a.undated ?? b.undated,
  heard_at: either(a.heard_at, b.heard_at, Math.max),
});

const isReadable = ({ amount }: Adjustment): boolean => amount !== undefined && !/^['?]/.test(amount);

/** A final state beats pending, and the later of two final states wins. What follows that only settles ties. */
const joinAdjustments: Join<Adjustment> = (a, b) => {
  const order =
    compare(a.state !== 'pending', b.state !== 'pending') ||
    compare(a.at ?? 0, b.at ?? 0) ||
    compare(a.state === 'completed', b.state === 'completed') ||
    compare(isReadable(a), isReadable(b)) ||
    compareDigits(a.amount ?? '', b.amount ?? '') ||
    compare(a.kind, b.kind) ||
    compare(a.currency ?? '', b.currency ?? '');
  return order >= 0 ? a : b;
};

export const joinOrders = (a: Order, b: Partial<Order>): Order => ({
  id: a.id,
  signals: union(a.signals, b.signals, ({ name }) => name, joinSignals) ?? [],
  totals: union(a.totals, b.totals, totalId),
  adjustments: union(a.adjustments, b.adjustments, ({ id }) => id, joinAdjustments),
  refund_lists: union(a.refund_lists, b.refund_lists, (list) => list.join()),
});

const latestRefund: Join<SuppliedRefund> = (a, b) =>
  (a.at - b.at || compareDigits(a.value, b.value) || compare(a.covers, b.covers)) >= 0 ? a : b;

const joinSupplied: Join<Supplied> = (a, b) => ({
  amount: either(a.amount, b.amount, latest),
  currency: either(a.currency, b.currency, latest),
  paid: either(a.paid, b.paid, latest),
  refunded: either(a.refunded, b.refunded, latestRefund),
});

const joinPayments: Join<PaymentFacts> = (a, b) => ({
  id: a.id,
  outcome: OUTCOMES.indexOf(a.outcome) >= OUTCOMES.indexOf(b.outcome) ? a.outcome : b.outcome,
  amounts: texts(a.amounts, b.amounts),
  spent: either(a.spent, b.spent, (x, y) => (compareDigits(x, y) >= 0 ? x : y)),
  currencies: texts(a.currencies, b.currencies),
  token: a.token ?? b.token,
  test: a.test ?? b.test,
  supplied: either(a.supplied, b.supplied, joinSupplied),
});

/** Commutative, associative and idempotent. */
export function mergeFacts(a: SaleFacts, b: SaleFacts): SaleFacts {
  return {
    keys: ranked(a.keys, b.keys) ?? [],
    received_at: either(a.received_at, b.received_at, Math.min),
    named_at: either(a.named_at, b.named_at, Math.min),
    occurred_at: either(a.occurred_at, b.occurred_at, Math.min),
    protocol: either(a.protocol, b.protocol, best),
    detection: either(a.detection, b.detection, best),
    content_ids: ranked(a.content_ids, b.content_ids, MAX_CONTENT_IDS),
    contexts: ranked(a.contexts, b.contexts, MAX_CONTEXTS),
    link: either(a.link, b.link, latest),
    token: either(a.token, b.token, best),
    session_token: either(a.session_token, b.session_token, best),
    orders: union(a.orders, b.orders, ({ id }) => id, joinOrders),
    payments: union(a.payments, b.payments, ({ id }) => id, joinPayments),
    accepted: a.accepted ?? b.accepted,
    refusals: texts(a.refusals, b.refusals),
    quotes: union(a.quotes, b.quotes, totalId),
    supplied: either(a.supplied, b.supplied, joinSupplied),
    notes: texts(a.notes, b.notes),
    evidence: texts(a.evidence, b.evidence),
    purchases: union(a.purchases, b.purchases, ({ id }) => id),
  };
}

/** Merges by halves, so that a message with many receipts takes n log n steps. The list may not be empty. */
export function mergeAll(list: readonly SaleFacts[]): SaleFacts {
  if (list.length <= 2) return list.reduce(mergeFacts);
  const half = list.length >> 1;
  return mergeFacts(mergeAll(list.slice(0, half)), mergeAll(list.slice(half)));
}
