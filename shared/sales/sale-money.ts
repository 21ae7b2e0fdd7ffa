import type { Order, Quote } from '../rails/rail.ts';
import { UNREADABLE } from '../rails/values.ts';
import { addUp, firstCurrency, isKnown, largestOf, type Money, type Notes, sum } from './amounts.ts';
import type { PaymentFacts, Said, SaleFacts, Supplied } from './facts.ts';
import { refundedOf, withSuppliedRefund } from './refunds.ts';
import type { Standing } from './standing.ts';

const UNKNOWN: Money = { amount: null, currency: null };

const later = <T>(own: Said<T> | undefined, sale: Said<T> | undefined) =>
  own && (!sale || own.at > sale.at) ? own : sale;

/** The currency that an amount was supplied in. A currency supplied before it belongs to another amount. */
const currencyWith = ({ amount, currency }: Supplied = {}): string | undefined =>
  amount && currency?.at === amount.at ? currency.value : undefined;

function orderMoney(order: Order, fallback: { supplied?: string; merchant?: string }, notes: Notes) {
  const totals = order.totals ?? [];
  const stated = totals.flatMap(({ currency }) => currency ?? []);
  const named = stated.length > 0 ? stated : (order.adjustments ?? []).flatMap(({ currency }) => currency ?? []).sort();
  const own = firstCurrency(named, notes) ?? fallback.supplied ?? null;
  // A currency that was stated and cannot be read is probably not the merchant's usual one.
  const currency = own ?? (named.includes(UNREADABLE) ? null : (fallback.merchant ?? null));

  const fitting = totals.filter((total) => [undefined, UNREADABLE, currency].includes(total.currency));
  const charged = fitting.filter(({ rank }) => rank === 0);
  const amountOf = (list: typeof totals) =>
    largestOf(
      list.flatMap(({ amount }) => amount ?? []),
      currency,
      notes,
    );
  const largest = amountOf(fitting);
  const amount = (charged.length < fitting.length ? amountOf(charged) : null) ?? largest;
  return { amount, currency, isAssumed: own === null };
}

function paymentMoney(payment: PaymentFacts, sale: Supplied | undefined, notes: Notes): Money {
  const stated = payment.spent === undefined ? largestOf(payment.amounts ?? [], null, notes) : BigInt(payment.spent);
  const own = firstCurrency(payment.currencies ?? [], notes);
  const said = later(payment.supplied?.currency, sale?.currency);
  const source = said === sale?.currency ? sale : payment.supplied;

  // "One dollar" said of a million millionths of a token must not make them a million cents.
  const inOtherUnits =
    payment.token &&
    said?.value.length === 3 &&
    stated !== null &&
    currencyWith(source) &&
    source?.amount?.value !== String(stated);
  const currency = own ?? (inOtherUnits ? null : (said?.value ?? null));
  if (said && said.value !== currency) notes.add('supplied_ignored');

  const amount = payment.supplied?.amount;
  if (!amount || (sale?.amount && sale.amount.at >= amount.at)) return { amount: stated, currency };
  const fits = (currencyWith(payment.supplied) ?? currency) === currency || own === null;
  if (stated === null && fits) return { amount: BigInt(amount.value), currency };
  if (String(stated) !== amount.value && payment.spent === undefined) notes.add('supplied_ignored');
  return { amount: stated, currency };
}

/** Fills in an unknown amount from the merchant's word, or else from what someone meant to pay. */
function fillIn(
  money: Money,
  floor: bigint,
  supplied: Supplied | undefined,
  quotes: readonly Quote[],
  notes: Notes,
): Money {
  const fits = (currency: string | undefined) =>
    currency === undefined || money.currency === null || currency === money.currency;
  if (supplied?.currency && !fits(supplied.currency.value)) notes.add('supplied_ignored');
  if (supplied?.amount) {
    const amount = BigInt(supplied.amount.value);
    if (money.amount === null && amount >= floor && fits(currencyWith(supplied))) {
      return { amount, currency: money.currency ?? supplied.currency?.value ?? null };
    }
    if (amount !== money.amount) notes.add('supplied_ignored');
  }
  if (money.amount !== null) return money;

  const fitting = quotes.filter(({ currency }) => fits(currency));
  const best = fitting.filter(({ rank }) => rank === fitting[0]?.rank);
  const currency = firstCurrency(
    best.map((quote) => quote.currency),
    notes,
  );
  const amounts = best.filter((quote) => quote.currency === currency).map((quote) => quote.amount);
  const amount = largestOf(amounts, currency, notes);
  return amount === null ? money : { amount, currency };
}

/** The amount is the first known of: the orders' totals, the payments, the merchant's word, a mandate, an agent's word. */
export function saleMoney(facts: SaleFacts, standing: Standing, merchantCurrency: string | undefined, notes: Notes) {
  const { supplied, quotes = [] } = facts;
  const fallback = { supplied: supplied?.currency?.value, merchant: merchantCurrency };
  const orders = standing.orders.map((order) => orderMoney(order, fallback, notes));
  const payments = standing.payments.map((payment) => paymentMoney(payment, supplied, notes));

  const hasTotal = orders.some(({ amount }) => amount !== null);
  const parts: readonly Money[] = hasTotal || payments.length === 0 ? orders : payments;
  const added = parts.length === 0 ? UNKNOWN : addUp(parts, notes);
  const isMixed = parts.some(({ currency }) => currency !== added.currency);
  // The merchant's usual currency is a guess, and gives way to one that comes with an amount.
  const isGuess = !hasTotal && parts === orders && orders.every(({ isAssumed }) => isAssumed);
  const floor = sum(parts.map(({ amount }) => amount).filter(isKnown)) ?? 0n;
  const filled = isMixed
    ? added
    : fillIn(isGuess ? UNKNOWN : added, floor, supplied, parts.length > 1 ? [] : quotes, notes);

  const isOpen = filled.currency === null && !isMixed && (parts === orders || added.amount === null);
  const currency = isOpen
    ? (orders[0]?.currency ?? (payments.length === 0 ? (fallback.supplied ?? null) : null))
    : filled.currency;

  const stated = sum(
    standing.orders.map((order, index) => {
      const own = orders[index]?.currency ?? currency;
      const amount = refundedOf(order, own, notes);
      return amount && currency !== null && own !== currency ? (notes.add('currencies_mixed'), null) : amount;
    }),
  );
  const refunded = withSuppliedRefund(stated, facts, notes);
  const { amount } = filled;
  if (amount === null || refunded === null || refunded <= amount) return { amount, currency, refunded };
  notes.add('refund_exceeds_total');
  return { amount, currency, refunded: amount };
}
