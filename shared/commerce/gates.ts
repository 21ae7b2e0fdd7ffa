import { normalizeDomain } from '../identity/domain.ts';
import { printable } from '../json.ts';
import type { Link } from './chain.ts';
import type { Offer } from './offer.ts';
import { describeMoney } from './price.ts';
import { grantsCover } from './scope.ts';

// Each gate asks every link, not just the last, so that none rests on the narrowing checks alone.

export interface GateCheck {
  readonly check: string;
  readonly passed: boolean;
  readonly detail: string;
}

/** What a purchase takes from one link's budget, in that link's unit. */
interface Charge {
  readonly linkId: string;
  readonly amount: bigint;
}

export const gateCheck = (check: string, passed: boolean, detail: string): GateCheck => ({
  check,
  passed,
  detail: printable(detail),
});

const priceOf = ({ cost }: Offer) => (cost.kind === 'priced' && cost.price.amount > 0n ? cost.price : undefined);

/** The scope under which the whole chain allows the offer. */
export function scopeUsed(offer: Offer, links: readonly Link[]): string | undefined {
  const scopes = ['commerce:checkout', `commerce:${offer.name}`];
  return scopes.find((scope) => links.every((link) => grantsCover(link.scope, scope)));
}

export function scopeGate(offer: Offer, links: readonly Link[]): GateCheck {
  const scope = scopeUsed(offer, links);
  if (scope) return gateCheck('delegation_scope', true, `The delegation grants ${scope}.`);
  const detail = `The delegation's scope covers neither commerce:checkout nor commerce:${offer.name}.`;
  return gateCheck('delegation_scope', false, detail);
}

const chargeTo = (link: Link, offer: Offer): bigint =>
  link.unit === 'invocations' ? BigInt(offer.calls) : (priceOf(offer)?.amount ?? 0n);

export function chargesOf(offer: Offer, links: readonly Link[]): Charge[] {
  const limited = links.filter((link) => link.limit !== undefined);
  return limited.map((link) => ({ linkId: link.id, amount: chargeTo(link, offer) }));
}

export function spendGate(offer: Offer, links: readonly Link[], spent?: ReadonlyMap<string, bigint>): GateCheck {
  const fail = (detail: string) => gateCheck('spend_limit', false, detail);
  if (offer.cost.kind === 'unknown') return fail(offer.cost.reason);
  const price = priceOf(offer);
  const cost = price ? describeMoney(price.amount, price.currency) : 'The call';
  for (const link of links) {
    if (price && link.currency !== undefined && link.currency !== price.currency) {
      return fail(`The price is ${cost}, but ${link.delegationId} may spend only ${link.currency}.`);
    }
    if (link.limit === undefined) continue;
    const used = BigInt(spent?.get(link.id) ?? 0n);
    const left = used < link.limit ? link.limit - used : 0n;
    if (chargeTo(link, offer) <= left) continue;
    return fail(
      price && link.unit === 'currency'
        ? `${cost} exceeds the ${describeMoney(left, price.currency)} left of the spend limit of ${link.delegationId}.`
        : `${link.delegationId} has ${left} of its ${link.limit} invocations left, and ${offer.calls} are needed.`,
    );
  }
  return gateCheck('spend_limit', true, `${cost} is within the spend limit.`);
}

export function merchantGate(offer: Offer, links: readonly Link[]): GateCheck {
  const merchant = normalizeDomain(offer.merchant);
  const barring = links.find(({ merchants }) => merchants && !merchants.has(merchant));
  return barring
    ? gateCheck('merchant_whitelist', false, `${merchant} is not an approved merchant of ${barring.delegationId}.`)
    : gateCheck('merchant_whitelist', true, `The delegation allows ${merchant}.`);
}

export function approvalGate(offer: Offer, links: readonly Link[], approved: boolean): GateCheck {
  const reasons = [principalApproval(offer, links), offer.approvalReason].filter((reason) => reason !== undefined);
  if (reasons.length === 0) return gateCheck('human_approval', true, 'No approval is needed.');
  const status = approved ? 'A person has approved it.' : 'Human approval is required.';
  return gateCheck('human_approval', approved, `${status} ${reasons.join(' ')}`);
}

function principalApproval(offer: Offer, links: readonly Link[]): string | undefined {
  const price = priceOf(offer);
  if (!price) return undefined;
  for (const { approvalThreshold: threshold, currency } of links) {
    // A price in another currency has already failed the spend gate.
    if (threshold === undefined || currency !== price.currency || price.amount <= threshold) continue;
    return `${describeMoney(price.amount, currency)} is above the threshold of ${describeMoney(threshold, currency)}.`;
  }
  return undefined;
}
