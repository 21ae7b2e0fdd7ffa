// What verified commerce receipts add to a sale.
import { type Finding, structural } from '../findings.ts';
import { storableKey } from '../rails/values.ts';
import type { SaleDelegation } from '../sale.ts';
import { orderKeysOf, type Purchase, type SaleFacts } from './facts.ts';
import { mergeFacts } from './merge.ts';
import type { SaleSummary } from './summarize.ts';

/** An agent's word on the amount, which counts only where nothing else gives one. */
const QUOTE_RANK = 2;

/** Adds those of a message's purchases that are this sale's. */
export function withPurchases(facts: SaleFacts, all: readonly Purchase[]): SaleFacts {
  const keys = new Set(orderKeysOf(facts));
  const purchases = all.filter(({ session_id }) => keys.has(storableKey(session_id)));
  const quotes = purchases.flatMap(({ money }) => (money ? { rank: QUOTE_RANK, ...money } : []));
  return mergeFacts(facts, { keys: [], purchases, quotes });
}

const UNVERIFIED =
  'No signed receipt for a completed checkout was posted to /v1/receipts, so nothing shows who bought.';

function amountFindings({ money }: Purchase, { amount, currency }: SaleSummary): Finding[] {
  if (!money || amount === null || (money.amount === String(amount) && money.currency === currency)) return [];
  const reason = `The receipt is for ${money.amount} ${money.currency} and the sale for ${amount} ${currency}.`;
  return [structural('receipt_amount', 'fail', reason)];
}

/** Who bought, by the first receipt that traces to a principal, and what was found about any of the receipts. */
export function delegationOf(
  { purchases = [] }: SaleFacts,
  summary: SaleSummary,
): { delegation: SaleDelegation | null; findings: Finding[] } {
  const shown = purchases.find(({ delegation }) => delegation.principal !== null) ?? purchases[0];
  if (!shown) {
    const findings = summary.protocol === 'commerce' ? [structural('receipt_signature', 'warn', UNVERIFIED)] : [];
    return { delegation: null, findings };
  }
  const own = [...shown.findings, ...amountFindings(shown, summary)];
  const others = purchases.flatMap((one) =>
    one === shown ? [] : one.findings.filter(({ result }) => result !== 'pass'),
  );
  return {
    delegation: shown.delegation,
    findings: [...own, ...new Map(others.map((finding) => [finding.check, finding])).values()],
  };
}
