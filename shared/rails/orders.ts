// What ACP and UCP have in common: checkouts, totals and adjustments.
import { itemsOf, membersOf } from '../detection/detect.ts';
import { isObject, type JsonObject } from '../json.ts';
import { type Adjustment, KEY_RANK, type RailNote, type Sighting, type Signal, type Total } from './rail.ts';
import {
  currencyOf,
  fingerprint,
  idOf,
  isAbsent,
  orderAmount,
  type StatedAmount,
  storableKey,
  textOf,
  timeOf,
  UNREADABLE,
} from './values.ts';

const KINDS = new Map<unknown, Adjustment['kind']>([
  ['refund', 'refund'],
  ['partial_refund', 'refund'],
  ['chargeback', 'refund'],
  ['return', 'return'],
  ['cancellation', 'return'],
  ['dispute', 'dispute'],
]);

const STATES = new Map<unknown, Adjustment['state']>([
  [undefined, 'completed'],
  ['completed', 'completed'],
  ['pending', 'pending'],
  ['failed', 'failed'],
]);

export const wordOf = (value: unknown): string | undefined => textOf(value)?.trim().toLowerCase();

export const signal = (name: string, at?: number): Signal =>
  at === undefined ? { name, undated: true } : { name, at };

export const statusSignal = (status: string, at?: number): Signal => signal(storableKey(`status:${status}`), at);

const entriesOfType = (totals: unknown, type: string): JsonObject[] =>
  itemsOf(totals)
    .filter(isObject)
    .filter((entry) => wordOf(entry.type) === type);

function totalsOf(source: JsonObject, rank: number): Total[] {
  const currency = currencyOf(source.currency);
  const entries = entriesOfType(source.totals, 'total');
  if (entries.length === 0) return currency === undefined ? [] : [{ rank, currency }];
  return entries.map(({ amount }) => ({ rank, amount: orderAmount(amount), currency }));
}

/** Money going back is a positive `amount`, or since UCP 2026-04-08 a negative total. */
function amountReturned(entry: JsonObject, kind: Adjustment['kind'], notes: RailNote[]): StatedAmount | undefined {
  if (itemsOf(entry.totals).length === 0) return isAbsent(entry.amount) ? undefined : orderAmount(entry.amount);
  const signed = entriesOfType(entry.totals, 'total')[0]?.amount;
  if (typeof signed === 'number' && signed <= 0) return orderAmount(Math.abs(signed));
  if (typeof signed === 'string' && signed.startsWith('-')) return orderAmount(signed.slice(1));
  // A refund that charges the buyer is a sender's slip, and we cannot tell which.
  if (kind === 'refund' || orderAmount(signed) === UNREADABLE) return UNREADABLE;
  notes.push('extra_charge');
  return '0';
}

function adjustmentsOf(order: JsonObject, eventTime: number | undefined, notes: RailNote[]): Adjustment[] {
  const alike = new Map<string, number>();
  function anonymousId(print: string): string {
    const count = (alike.get(print) ?? 0) + 1;
    alike.set(print, count);
    return `${print}/${count}`;
  }

  return itemsOf(order.adjustments)
    .filter(isObject)
    .map((entry) => {
      const type = wordOf(entry.type);
      const kind = KINDS.get(type) ?? 'other';
      const amount = amountReturned(entry, kind, notes);
      const state = STATES.get(wordOf(entry.status));
      if (state === undefined) notes.push('adjustment_status_unknown');
      const cancelsOrder = type === 'cancellation' && amount === undefined && itemsOf(entry.line_items).length === 0;
      return {
        id: storableKey(idOf(entry.id) ?? anonymousId(fingerprint(type, entry.occurred_at, amount))),
        kind: cancelsOrder ? 'cancel_order' : kind,
        state: state ?? 'pending',
        at: eventTime ?? timeOf(entry.occurred_at),
        amount,
        currency: currencyOf(entry.currency),
      };
    });
}

function refundListsOf(order: JsonObject): StatedAmount[][] {
  const restated = entriesOfType(order.totals, 'amount_refunded').map(({ amount }) => [orderAmount(amount)]);
  const refunds = itemsOf(order.refunds).map((refund) => orderAmount(membersOf(refund).amount));
  return refunds.length === 0 ? restated : [...restated, refunds.sort()];
}

interface OrderStatement {
  readonly protocol: 'ACP' | 'UCP';
  /** The id of the checkout that became the order. */
  readonly id: unknown;
  readonly signals: readonly Signal[];
  readonly eventTime?: number;
  /** The completion response, when the order came in one. */
  readonly checkout?: JsonObject;
}

function keysOf(id: unknown): Sighting['keys'] {
  const text = idOf(id);
  return text === undefined ? [] : [[KEY_RANK.order, storableKey(text)]];
}

const attributedContext = (source: JsonObject | undefined) => textOf(membersOf(source?.attribution).atrib_context);

export function readOrder(order: JsonObject, { protocol, id, signals, eventTime, checkout }: OrderStatement): Sighting {
  const keys = keysOf(id);
  const notes: RailNote[] = [];
  return {
    protocol,
    keys,
    order: {
      id: keys[0]?.[1] ?? '',
      signals,
      totals: checkout ? [...totalsOf(checkout, 0), ...totalsOf(order, 1)] : totalsOf(order, 1),
      adjustments: adjustmentsOf(order, eventTime, notes),
      refund_lists: refundListsOf(order),
    },
    occurred_at: timeOf(order.created_at) ?? eventTime,
    permalink: textOf(order.permalink_url),
    context_id: attributedContext(order) ?? attributedContext(checkout),
    notes,
  };
}

export const isUcp = (payload: JsonObject): boolean => typeof membersOf(payload.ucp).version === 'string';

/** ACP's first release completes a checkout without an order, so its totals have to tell it from other objects. */
export function isCheckout({ id, status, order, totals, currency }: JsonObject): boolean {
  if (typeof status !== 'string') return false;
  if (wordOf(status) === 'completed' && typeof membersOf(order).id === 'string') return true;
  return idOf(id) !== undefined && Array.isArray(totals) && typeof currency === 'string';
}

function isOnInvoiceTerms(checkout: JsonObject): boolean {
  return [checkout, checkout.payment_data, checkout.payment, checkout.order].some((source) => {
    const terms = membersOf(source).payment_terms;
    return !isAbsent(terms) && wordOf(terms) !== 'immediate';
  });
}

export function readCheckout(checkout: JsonObject, protocol: 'ACP' | 'UCP'): Sighting {
  const order = membersOf(checkout.order);
  const id = idOf(checkout.id) ?? order.checkout_session_id ?? order.checkout_id;
  if (wordOf(checkout.status) !== 'completed') {
    // Its totals may yet change, so they are left out.
    const refusal = /^cancell?ed$/.test(wordOf(checkout.status) ?? '') ? 'checkout_cancelled' : 'checkout_incomplete';
    return { protocol, keys: keysOf(id), refusal, context_id: attributedContext(checkout) };
  }
  const status = wordOf(order.status);
  const signals = isOnInvoiceTerms(checkout) ? [signal('open')] : [signal('paid')];
  // A checkout that is read again stays completed, whatever has become of its order.
  if (status?.startsWith('cancel')) signals.push(statusSignal(status));
  return readOrder(order, { protocol, id, signals, checkout });
}
