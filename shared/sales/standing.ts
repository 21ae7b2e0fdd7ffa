import { type Order, REFUSALS, type Refusal } from '../rails/rail.ts';
import type { Notes } from './amounts.ts';
import type { PaymentFacts, SaleFacts } from './facts.ts';
import { joinOrders } from './merge.ts';

export type OrderState = 'paid' | 'pending' | 'cancelled';
export type StatusMap = Readonly<Record<string, OrderState>>;
export type Reason = Refusal | 'test_network';

/** Whether a sale is paid, and which of its orders and payments make up its amount. */
export interface Standing {
  readonly payment: OrderState | 'not_payable';
  readonly reason?: Reason;
  readonly orders: readonly Order[];
  readonly payments: readonly PaymentFacts[];
}

const PAID = /^(order[_.])?(confirmed|shipped|shipping|fulfill?ed|completed?)$/;
const CANCELLED = /^(order[_.])?cancell?ed$/;
const OPEN = /^(order[_.])?(created|manual_review|processing|pending)$/;

const statusIn = (signal: string) => (signal.startsWith('status:') ? signal.slice('status:'.length) : undefined);

const mappedMeaning = (status: string, statusMap: StatusMap = {}): OrderState | undefined =>
  Object.entries(statusMap).find(([name]) => name.trim().toLowerCase() === status)?.[1];

/** What a merchant's map made of each status that a sale has had. Null for one that it did not name. */
export type StatusReading = Readonly<Record<string, OrderState | null>>;

/** Reads under `statusMap` whichever statuses are not `pinned`. Undefined for a sale that has none. */
export function readStatuses(
  { orders = [] }: SaleFacts,
  statusMap: StatusMap,
  pinned: StatusReading = {},
): StatusReading | undefined {
  const statuses = orders.flatMap(({ signals }) => signals.flatMap(({ name }) => statusIn(name) ?? []));
  if (statuses.length === 0) return undefined;
  const read = (status: string) =>
    (Object.hasOwn(pinned, status) ? pinned[status] : mappedMeaning(status, statusMap)) ?? null;
  return Object.fromEntries(statuses.map((status) => [status, read(status)]));
}

export const statusMapOf = (reading: StatusReading = {}): StatusMap =>
  Object.fromEntries(Object.entries(reading).flatMap(([status, meaning]) => (meaning ? [[status, meaning]] : [])));

/** Undefined for a status that neither we nor the merchant know. */
function meaningOf(signal: string, statusMap: StatusMap | undefined): OrderState | undefined {
  if (signal === 'paid' || signal === 'cancelled') return signal;
  const status = statusIn(signal);
  if (status === undefined) return 'pending';
  const mapped = mappedMeaning(status, statusMap);
  if (mapped) return mapped;
  if (PAID.test(status)) return 'paid';
  if (CANCELLED.test(status)) return 'cancelled';
  return OPEN.test(status) ? 'pending' : undefined;
}

const isCancelledByAdjustment = ({ adjustments = [] }: Order): boolean =>
  adjustments.some(({ kind, state }) => kind === 'cancel_order' && state === 'completed');

/** A cancellation holds unless a payment is provably later, as when the buyer tried again. */
function stateOf(order: Order, statusMap: StatusMap | undefined): OrderState {
  if (isCancelledByAdjustment(order)) return 'cancelled';
  let [paidAt, cancelledAt] = [-1, -1];
  for (const { name, at = 0, undated } of order.signals) {
    const meaning = meaningOf(name, statusMap);
    if (meaning === 'paid') paidAt = Math.max(paidAt, at);
    if (meaning === 'cancelled') cancelledAt = Math.max(cancelledAt, undated ? Infinity : at);
  }
  if (paidAt > cancelledAt) return 'paid';
  return cancelledAt < 0 ? 'pending' : 'cancelled';
}

/** An undated cancellation that arrives after the merchant's word may be a new one, and so it holds. */
function isPaidSinceCancelled(order: Order, { supplied }: SaleFacts, statusMap: StatusMap | undefined): boolean {
  const paid = supplied?.paid;
  if (!paid?.value || isCancelledByAdjustment(order)) return false;
  return order.signals.every(
    ({ name, at = 0, heard_at = 0 }) => meaningOf(name, statusMap) !== 'cancelled' || Math.max(at, heard_at) < paid.at,
  );
}

/** A message that names no order is about the order it was joined to, and is not a second one. */
function distinctOrders(orders: readonly Order[]): readonly Order[] {
  const [first, second] = orders;
  return first?.id === '' && second ? [joinOrders(second, first), ...orders.slice(2)] : orders;
}

function isFree({ spent, amounts, supplied }: PaymentFacts): boolean {
  if (spent !== undefined) return spent === '0';
  return amounts ? amounts.every((amount) => amount === '0') : supplied?.amount?.value === '0';
}

function refusalOf(payment: PaymentFacts): Reason | undefined {
  if (payment.outcome === 'failed') return 'payment_failed';
  if (isFree(payment)) return 'zero_amount';
  return payment.test ? 'test_network' : undefined;
}

const REASONS: readonly Reason[] = ['test_network', ...REFUSALS];

export function standingOf(facts: SaleFacts, statusMap: StatusMap | undefined, notes: Notes): Standing {
  const all = facts.payments ?? [];
  const real = all.filter((payment) => refusalOf(payment) === undefined);
  const settled = real.filter(({ outcome }) => outcome === 'paid');
  const payments = settled.length > 0 ? settled : real;
  const payment = settled.length > 0 || facts.supplied?.paid?.value ? 'paid' : 'pending';
  const hasTest = all.some((one) => refusalOf(one) === 'test_network');
  if (hasTest && (facts.orders || real.length > 0)) notes.add('test_payment_ignored');

  if (facts.orders) {
    const orders = distinctOrders(facts.orders);
    const states = orders.map((order) => stateOf(order, statusMap));
    // Of several cancelled orders, nothing says which one the merchant means.
    if (orders.length === 1 && states[0] === 'cancelled' && isPaidSinceCancelled(orders[0]!, facts, statusMap)) {
      states[0] = 'paid';
      notes.add('cancellation_overruled');
    }
    const inState = (state: OrderState) => orders.filter((_, index) => states[index] === state);
    if (states.every((state) => state === 'cancelled')) return { payment: 'cancelled', orders, payments };
    // An order that was paid for with play money only is no sale, whatever the shop made of it.
    if (hasTest && real.length === 0) {
      notes.delete('test_payment_ignored');
      return { payment: 'not_payable', reason: 'test_network', orders, payments };
    }
    const isUnknown = ({ signals }: Order) => signals.some(({ name }) => meaningOf(name, statusMap) === undefined);
    // On a paid order too, where the shop's word may be "refunded".
    if (orders.some(isUnknown)) notes.add('status_unknown');
    if (states.includes('paid')) return { payment: 'paid', orders: inState('paid'), payments };
    return { payment, orders: inState('pending'), payments };
  }
  if (real.length > 0 || facts.received_at === undefined) return { payment, orders: [], payments };

  const reasons = new Set([...all.map(refusalOf), ...(facts.refusals ?? [])]);
  if (facts.accepted && all.length === 0) return { payment, orders: [], payments };
  const reason = REASONS.find((one) => reasons.has(one));
  return { payment: 'not_payable', reason, orders: [], payments: all.filter((one) => refusalOf(one) === reason) };
}
