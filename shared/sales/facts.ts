import type { Finding } from '../findings.ts';
import type { Order, Payment, Quote, Ranked, Refusal } from '../rails/rail.ts';
import type { SaleDelegation } from '../sale.ts';
import type { Note } from './notes.ts';

/** Something that the merchant or a forwarder said. The latest one stands. */
export interface Said<Value> {
  readonly at: number;
  readonly value: Value;
}

/** All that has gone back to the buyer, by the merchant's word. */
export interface SuppliedRefund extends Said<string> {
  /** The `refundsPrint` of the refunds that the merchant had been shown. */
  readonly covers: string;
}

export interface Supplied {
  readonly amount?: Said<string>;
  readonly currency?: Said<string>;
  readonly paid?: Said<boolean>;
  readonly refunded?: SuppliedRefund;
}

export interface PaymentFacts extends Payment {
  /** What the forwarder of its receipt said about this one payment. */
  readonly supplied?: Supplied;
}

/** A commerce receipt whose signature was verified on arrival. It is judged once, so equal ids are equal throughout. */
export interface Purchase {
  readonly id: string;
  readonly session_id: string;
  /** As the ledger counts it. */
  readonly money?: { readonly amount: string; readonly currency: string };
  readonly delegation: SaleDelegation;
  readonly findings: readonly Finding[];
}

/** In order of precedence. */
export const CONTEXT_SOURCES = ['link', 'receipt', 'header', 'attribution'] as const;

/**
 * All that is kept of a sale's messages: plain JSON, with nothing about the buyer. Every list is a sorted set, and an
 * empty one is left out, so equal facts are equal JSON.
 */
export interface SaleFacts {
  readonly keys: readonly Ranked[];
  /** When the first message arrived. Absent while there are only links and supplies. */
  readonly received_at?: number;
  /** When the first link or supply arrived. */
  readonly named_at?: number;
  /** The earliest time stated by, or of the arrival of, a message that is not a failure or a mere attempt. */
  readonly occurred_at?: number;
  readonly protocol?: Ranked;
  /** Protocol, hook and identity source, with spaces between. */
  readonly detection?: Ranked;
  readonly content_ids?: readonly Ranked[];
  /** Ranked by their place in `CONTEXT_SOURCES`. */
  readonly contexts?: readonly Ranked[];
  /** The context of the latest link, which corrects any before it. */
  readonly link?: Said<string>;
  readonly token?: Ranked;
  readonly session_token?: Ranked;
  readonly orders?: readonly Order[];
  readonly payments?: readonly PaymentFacts[];
  readonly accepted?: true;
  readonly refusals?: readonly Refusal[];
  readonly quotes?: readonly Quote[];
  readonly supplied?: Supplied;
  readonly notes?: readonly Note[];
  /** The ids of its evidence bundles. */
  readonly evidence?: readonly string[];
  readonly purchases?: readonly Purchase[];
}

/** The sale's own `order_key`, then every other key that it goes by. */
export const orderKeysOf = (facts: SaleFacts): string[] => facts.keys.map(([, key]) => key);
