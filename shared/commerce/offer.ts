import type { AgentDocument } from '../identity/agent-document.ts';
import { describeMoney, type Money } from './price.ts';

export interface Price extends Money {
  readonly quantity: number;
  readonly network?: string;
}

export type Cost =
  | { readonly kind: 'free' }
  | { readonly kind: 'priced'; readonly price: Price }
  /** It has a price that cannot be worked out, which is never taken for free. */
  | { readonly kind: 'unknown'; readonly reason: string }
  /** The merchant offers nothing by this name. */
  | { readonly kind: 'unlisted' };

/** What an agent means to buy, whichever document it came from. */
export interface Offer {
  readonly merchant: string;
  /** The intent's name or the capability's id. */
  readonly name: string;
  readonly cost: Cost;
  /** What it takes from a budget that counts invocations. */
  readonly calls: number;
  /** Why the merchant wants a person to approve it, if it does. */
  readonly approvalReason?: string;
  readonly warnings: readonly string[];
}

export const unknownCost = (reason: string): Cost => ({ kind: 'unknown', reason });

export const BAD_QUANTITY = unknownCost('The quantity must be a whole number, at least 1.');

export const isWholeQuantity = (quantity: number): boolean => Number.isSafeInteger(quantity) && quantity >= 1;

/** Receipts carry amounts as JSON numbers, so a larger price could be permitted but never receipted. */
export function pricedAt(price: Price): Cost {
  if (price.amount > Number.MAX_SAFE_INTEGER) return unknownCost('The price is too large to be written exactly.');
  return { kind: 'priced', price };
}

/** The offer behind a capability of a valid agent/1 document. `quantity` counts the price's `per`. */
export function offerFromCapability(document: AgentDocument, id: string, options: { quantity?: number } = {}): Offer {
  const { quantity = 1 } = options;
  const offer = { merchant: document.domain, name: id, calls: 1, warnings: [] };
  const capability = document.capabilities.find((candidate) => candidate.id === id);
  if (!capability) return { ...offer, cost: { kind: 'unlisted' } };
  if (!isWholeQuantity(quantity)) return { ...offer, cost: BAD_QUANTITY };
  const listed = capability.price;
  const price = listed && { amount: BigInt(listed.amount) * BigInt(quantity), currency: listed.currency, quantity };
  return {
    ...offer,
    calls: listed?.per === undefined ? quantity : 1,
    cost: price ? pricedAt(price) : { kind: 'free' },
    approvalReason: merchantApproval(document, id, price),
  };
}

function merchantApproval({ domain, policies }: AgentDocument, id: string, price?: Money): string | undefined {
  if (policies?.humanApprovalFor?.includes(id)) return `${domain} has a person approve every "${id}".`;
  const threshold = policies?.humanApprovalAtOrAbove;
  if (!threshold) return undefined;
  const amount = price?.amount ?? 0n;
  // There is no exchange rate, so a price in another currency cannot be shown to be below the threshold.
  const comparable = amount === 0n || price?.currency === threshold.currency;
  if (comparable && amount < threshold.amount) return undefined;
  const least = describeMoney(BigInt(threshold.amount), threshold.currency);
  return `${domain} has a person approve ${least} or more${comparable ? '' : ', and the price is in another currency'}.`;
}
