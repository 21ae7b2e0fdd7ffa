// Facts that come from the merchant and not from a rail.
import { KEY_RANK, type Ranked } from '../rails/rail.ts';
import { baseUnits, currencyOf, storableKey, UNREADABLE } from '../rails/values.ts';
import { CONTEXT_ID } from '../records/index.ts';
import { CONTEXT_SOURCES, type SaleFacts, type Supplied } from './facts.ts';
import { mergeFacts } from './merge.ts';
import type { Note } from './notes.ts';

export const PLACEHOLDER_PREFIX = 'unidentified/';

export interface Supply {
  readonly received_at: number;
  /** In the smallest unit. */
  readonly amount?: bigint | string | number;
  readonly currency?: string;
  readonly paid?: boolean;
  readonly refund?: { readonly amount: string; readonly covers: string };
}

/** Quoting a placeholder does not make it an identity, or a receipt sent twice could be booked twice. */
export const callerKey = (key: string, rank: number): Ranked => [
  key.startsWith(PLACEHOLDER_PREFIX) ? KEY_RANK.named : rank,
  storableKey(key),
];

export function readContext(source: (typeof CONTEXT_SOURCES)[number], id: string | undefined, notes: Note[]): Ranked[] {
  if (!id) return [];
  const lower = id.toLowerCase();
  if (CONTEXT_ID.test(lower)) return [[CONTEXT_SOURCES.indexOf(source), lower]];
  notes.push('context_unreadable');
  return [];
}

export function readSupply(supply: Supply, notes: Note[]): Supplied | undefined {
  const [amount, currency] = [baseUnits(supply.amount), currencyOf(supply.currency)];
  if (amount === UNREADABLE) notes.push('amount_unreadable');
  if (currency === UNREADABLE) notes.push('currency_unreadable');
  const said = <T>(value: T | undefined) =>
    value === undefined || value === UNREADABLE ? undefined : { at: supply.received_at, value };
  const { refund } = supply;
  // An amount means nothing without the currency that it was given in.
  const supplied = {
    amount: currency === UNREADABLE ? undefined : said(amount),
    currency: said(currency),
    paid: said(supply.paid),
    refunded: refund && { at: supply.received_at, value: refund.amount, covers: refund.covers },
  };
  return (supplied.amount ?? supplied.currency ?? supplied.paid ?? supplied.refunded) && supplied;
}

/** Puts facts that were written out by hand into the form that merging gives. */
export const normalized = (facts: SaleFacts): SaleFacts => mergeFacts(facts, { keys: [] });

export function linkFacts(link: { order_key: string; context_id: string; received_at: number }): SaleFacts {
  const notes: Note[] = [];
  const contexts = readContext('link', link.context_id, notes);
  return normalized({
    keys: [callerKey(link.order_key, KEY_RANK.named)],
    named_at: link.received_at,
    contexts,
    link: contexts[0] && { at: link.received_at, value: contexts[0][1] },
    notes,
  });
}

/** Fills in what no rail stated. A later supply corrects an earlier one. */
export function suppliedFacts(supply: Supply & { readonly order_key: string }): SaleFacts {
  const notes: Note[] = [];
  const supplied = readSupply(supply, notes);
  return normalized({
    keys: [callerKey(supply.order_key, KEY_RANK.named)],
    named_at: supply.received_at,
    supplied,
    notes,
  });
}

/** What a forwarder said of an order when it sent evidence and no message. */
export function namedFacts(said: Supply & { readonly order_key: string; readonly context_id?: string }): SaleFacts {
  return mergeFacts(suppliedFacts(said), { keys: [], contexts: readContext('receipt', said.context_id, []) });
}

/** The merchant says that the sale under `otherKey` is the order `orderKey`. */
export const joinFacts = (orderKey: string, otherKey: string): SaleFacts =>
  normalized({ keys: [callerKey(orderKey, KEY_RANK.joined), callerKey(otherKey, KEY_RANK.named)] });
