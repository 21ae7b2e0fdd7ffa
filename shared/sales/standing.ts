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

/** Undefined for a status that neither we nor the merchant know. */
function meaningOf(signal: string, statusMap: StatusMap | undefined): OrderState | undefined {
  if (signal === 'paid' || signal === 'cancelled') return signal;
  if (!signal.startsWith('status:')) return 'pending';
  const status = signal.slice('status:'.length);
  const mapped = statusMap && Object.entries(statusMap).find(([name]) => name.trim().toLowerCase() === status);
  if (mapped) return mapped[1];
  if (PAID.test(status)) return 'paid';
  if (CANCELLED.test(status)) return 'cancelled';
  return OPEN.test(status) ? 'pending' : undefined;
}

/** A cancellation holds unless a payment is provably later, as when the buyer tried again. */
function stateOf({ signals, adjustments }: Order, statusMap: StatusMap | undefined): OrderState {
  if (adjustments?.some(({ kind, state }) => kind === 'cancel_order' && state === 'completed')) return 'cancelled';
  let [paidAt, cancelledAt] = [-1, -1];
  for (const { name, at = 0, undated } of signals) {
    const meaning = meaningOf(name, statusMap);
    if (meaning === 'paid') paidAt = Math.max(paidAt, at);
    if (meaning === 'cancelled') cancelledAt = Math.max(cancelledAt, undated ? Infinity : at);
  }
  if (paidAt > cancelledAt) return 'paid';
  return cancelledAt < 0 ? 'pending' : 'cancelled';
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
    const inState = (state: OrderState) => orders.filter((_, index) => states[index] === state);
    if (states.every((state) => state === 'cancelled')) return { payment: 'cancelled', orders, payments };
    // An order that was paid for with play money only is no sale, whatever the shop made of it.
    if (hasTest && real.length === 0) {
      notes.delete('test_payment_ignored');
      return { payment: 'not_payable', reason: 'test_network', orders, payments };
    }
    if (states.includes('paid')) return { payment: 'paid', orders: inState('paid'), payments };
    const isUnknown = ({ signals }: Order) => signals.some(({ name }) => meaningOf(name, statusMap) === undefined);
    if (payment === 'pending' && orders.some(isUnknown)) notes.add('status_unknown');
    return { payment, orders: inState('pending'), payments };
  }
  if (real.length > 0 || facts.received_at === undefined) return { payment, orders: [], payments };

  const reasons = new Set([...all.map(refusalOf), ...(facts.refusals ?? [])]);
  if (facts.accepted && all.length === 0) return { payment, orders: [], payments };
  const reason = REASONS.find((one) => reasons.has(one));
  return { payment: 'not_payable', reason, orders: [], payments: all.filter((one) => refusalOf(one) === reason) };
}
