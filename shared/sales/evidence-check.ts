// What is kept of a §11 check, and whether the evidence is about a given sale.
import { evidenceFindings, type EvidenceResult } from '../evidence/index.ts';
import { membersOf } from '../detection/detect.ts';
import { type Finding, structural } from '../findings.ts';
import { normalizeCurrency } from '../money/currencies.ts';
import { jwtClaims } from '../rails/ap2-mandates.ts';
import { KEY_RANK, type Ranked } from '../rails/rail.ts';
import { idOf, storableKey } from '../rails/values.ts';
import { orderKeysOf, type SaleFacts } from './facts.ts';
import { normalized } from './merchant-facts.ts';
import { factsOfMessage } from './message-facts.ts';

export interface EvidenceCheck {
  readonly result: EvidenceResult;
  readonly findings: readonly Finding[];
  /** The order keys of its signed receipts, as the AP2 rail would give them. */
  readonly receipts: readonly Ranked[];
  /** The merchant's own order id, as a signed checkout receipt gives it. */
  readonly order_id?: string;
  readonly checked_at: string;
}

export function evidenceCheckOf(bundle: unknown, result: EvidenceResult, now: number): EvidenceCheck {
  const ap2 = membersOf(membersOf(bundle).ap2);
  const signed = (kind: 'checkout' | 'payment') =>
    result.ap2[`${kind}Receipt`]?.jwt?.verified ? (ap2[`${kind}ReceiptJwt`] as string) : undefined;
  const body = { checkoutReceiptJwt: signed('checkout'), paymentReceiptJwt: signed('payment') };
  const keys = factsOfMessage({ id: '', received_at: now, message: { body } }).flatMap((facts) => facts.keys);
  return {
    result: { ...result, mandateIds: result.mandateIds.map(storableKey) },
    findings: evidenceFindings(result),
    receipts: keys.filter(([rank]) => rank === KEY_RANK.payment || rank === KEY_RANK.checkout_receipt),
    order_id: body.checkoutReceiptJwt && idOf(jwtClaims(body.checkoutReceiptJwt).order_id),
    checked_at: new Date(now).toISOString(),
  };
}

const CHECKOUT_KEY = 'ap2-checkout/';

/** Whether the evidence names this sale's order, another order, or nothing that the sale's messages can be held to. */
export function orderFinding({ receipts, order_id, result }: EvidenceCheck, facts: SaleFacts): Finding {
  const keys = orderKeysOf(facts);
  const own = new Set([...keys, ...(facts.orders ?? []).map(({ id }) => id)]);
  const isAp2 = facts.protocol?.[1] === 'AP2';
  const claims = receipts.map(([rank, key]) => {
    const names = rank === KEY_RANK.payment || order_id === undefined ? [key] : [key, storableKey(order_id)];
    const hasOther =
      rank === KEY_RANK.payment
        ? isAp2 && facts.payments?.some(({ id, outcome }) => outcome === 'paid' && own.has(id))
        : facts.orders !== undefined || facts.keys.some(([keyRank]) => keyRank === rank);
    return { key, matches: names.some((name) => own.has(name)), hasOther };
  });
  const matching = claims.some(({ matches }) => matches);
  // Two receipts that are shown to be of one purchase speak for each other.
  if (matching && result.receiptKeys.length === 2) return structural('evidence_order', 'pass');
  const foreign = claims.find(({ matches, hasOther }) => hasOther && !matches);
  if (foreign) return structural('evidence_order', 'fail', `The signed receipt ${foreign.key} is of another order.`);

  const checkout = result.checkoutHash === null ? undefined : storableKey(CHECKOUT_KEY + result.checkoutHash);
  if (matching || (checkout && own.has(checkout))) return structural('evidence_order', 'pass');
  return checkout && keys.some((key) => key.startsWith(CHECKOUT_KEY))
    ? structural('evidence_order', 'fail', 'The mandates are for another checkout.')
    : structural('evidence_order', 'warn', "No signed receipt in the bundle names this sale's order or payment.");
}

/** Joins the sale to the receipts of its purchase, where the evidence shows the two to be of one. */
export function receiptJoin({ receipts, result }: EvidenceCheck, order_key: string): SaleFacts | undefined {
  if (result.receiptKeys.length < 2) return undefined;
  return normalized({ keys: [[KEY_RANK.named, order_key], ...receipts] });
}

/** Gives the sale the mandate's amount, which counts only while nothing says what was paid. */
export function mandateQuote({ result: { mandate } }: EvidenceCheck, order_key: string): SaleFacts | undefined {
  const currency = mandate && normalizeCurrency(mandate.currency);
  if (!currency) return undefined;
  return normalized({ keys: [[KEY_RANK.named, order_key]], quotes: [{ rank: 0, amount: mandate.amount, currency }] });
}
