import type { Identity } from '../detection/identity.ts';
import type { JsonObject } from '../json.ts';
import type { StatedAmount } from './values.ts';

/** A webhook, a completion response or a receipt, as it reached us. Header names are in lowercase. */
export interface Message {
  readonly tool_name?: string;
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: unknown;
}

/** A message with its transport taken off. */
export interface Unwrapped {
  readonly headers: Readonly<Record<string, string>>;
  /** The body, and each object that it wraps. */
  readonly payloads: readonly JsonObject[];
  /** The MCP `_meta` objects of those payloads. */
  readonly metas: readonly JsonObject[];
}

/** Reads one rail's messages. Pure, and never throws. */
export interface Rail {
  read(message: Unwrapped): Sighting[];
  /** Headers that it reads and that are stored as they came. */
  readonly headers?: readonly string[];
  /** Headers that hold a credential, each with a function that returns the harmless part, if there is one. */
  readonly secretHeaders?: Readonly<Record<string, (value: string) => string | undefined>>;
  /** Likewise for members of the body, at any depth. */
  readonly secretMembers?: Readonly<Record<string, (value: unknown) => unknown>>;
}

/** In the order in which they name a sale that several of them speak of. */
export const PROTOCOLS = ['UCP', 'ACP', 'AP2', 'x402', 'MPP', 'commerce', 'heuristic'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** A sale goes by its key of lowest rank. These numbers are stored, so they must not change. */
export const KEY_RANK = {
  joined: 0,
  caller: 10,
  order: 20,
  payment: 21,
  checkout_receipt: 30,
  mandate: 31,
  placeholder: 40,
  /** Named by a link or a supply, which says nothing of what kind of key it is. */
  named: 50,
} as const;

/** A text with its rank. Lower comes first, and text breaks ties. */
export type Ranked = readonly [rank: number, text: string];

/** Why a message shows no payment. The first that applies to a sale is the one given. */
export const REFUSALS = [
  'payment_failed',
  'zero_amount',
  'unreadable_receipt',
  'checkout_cancelled',
  'checkout_incomplete',
  'mandate',
  'heuristic',
  'no_payment_signal',
] as const;
export type Refusal = (typeof REFUSALS)[number];

/** What a rail can have to say about a message. `shared/sales/notes.ts` has the words. */
export type RailNote = 'request_mismatch' | 'mandate_mismatch' | 'extra_charge' | 'adjustment_status_unknown';

/** One thing said of an order's state. */
export interface Signal {
  /** `paid`, `cancelled`, `open`, or `status:` and the sender's own word, which a merchant may map. */
  readonly name: string;
  /** The latest event time at which it was said. */
  readonly at?: number;
  /** It was also said at an unknown time. */
  readonly undated?: true;
  /** When it last arrived undated. This orders it against the merchant's own word, never against other messages. */
  readonly heard_at?: number;
}

export interface Adjustment {
  readonly id: string;
  /** A `return` may be the cause of a `refund`, and then the two are the same money. */
  readonly kind: 'refund' | 'return' | 'dispute' | 'other' | 'cancel_order';
  readonly state: 'pending' | 'failed' | 'completed';
  readonly at?: number;
  readonly amount?: StatedAmount;
  readonly currency?: string;
}

export interface Total {
  /** 0 for a completion's, which is what was charged, and 1 for a later statement. */
  readonly rank: number;
  readonly amount?: StatedAmount;
  readonly currency?: string;
}

/** An ACP or UCP order. */
export interface Order {
  /** Empty when the message gives none. */
  readonly id: string;
  readonly signals: readonly Signal[];
  readonly totals?: readonly Total[];
  readonly adjustments?: readonly Adjustment[];
  /** Snapshots, each of all refunds so far. */
  readonly refund_lists?: readonly (readonly StatedAmount[])[];
}

/** From weakest to strongest: a transaction that was pending may fail, and one that failed may be sent again. */
export const OUTCOMES = ['pending', 'failed', 'paid'] as const;

export interface Payment {
  /** Its key, or for a receipt that has none a hash of what it says. */
  readonly id: string;
  readonly outcome: (typeof OUTCOMES)[number];
  /** What was charged, in the smallest unit. More than one when receipts disagree. */
  readonly amounts?: readonly StatedAmount[];
  /** A session's running total, which takes the place of `amounts`. */
  readonly spent?: string;
  readonly currencies?: readonly string[];
  /** It moved a token, so its amount is in no ISO currency's units. */
  readonly token?: true;
  readonly test?: true;
}

/** An amount that someone meant to pay. It counts only where nothing says what was paid. */
export interface Quote extends Total {
  readonly amount: string;
  readonly currency: string;
}

/** What one rail reads in one message about one sale. */
export interface Sighting {
  readonly protocol: Protocol;
  /** Empty when the message gives the sale no identity. */
  readonly keys: readonly Ranked[];
  /** Sightings in one message that share this, or a key, are one sale. */
  readonly group?: string;
  readonly order?: Order;
  readonly payment?: Payment;
  /** A checkout was accepted, and word of its payment has to come from elsewhere. */
  readonly accepted?: true;
  readonly refusal?: Refusal;
  readonly quote?: Quote;
  readonly occurred_at?: number;
  readonly permalink?: string;
  readonly identities?: readonly Identity[];
  readonly context_id?: string;
  readonly notes?: readonly RailNote[];
}
