import { type Finding, structural, trust } from '../findings.ts';

/** Each thing that can be odd about a sale: its result, and what to tell the merchant. */
const NOTES = {
  amount_unreadable: ['warn', 'An amount is not a whole, non-negative number of the smallest unit, and was not used.'],
  amount_ambiguous: [
    'warn',
    'An amount in a string could be in major or in minor units, and was not used. Send a JSON integer.',
  ],
  amount_in_major_units: [
    'warn',
    'An amount written as a decimal or as text was read in major units. Send a JSON integer in the smallest unit.',
  ],
  amount_conflict: ['warn', "Messages disagree on the amount. A completion's stands, or else the largest."],
  amount_unassigned: ['warn', 'The message holds several sales, so the amount sent with it was given to none of them.'],
  currency_unreadable: ['warn', 'A currency is neither an ISO 4217 code nor <network>/<asset>, and was not used.'],
  currency_conflict: ['warn', "Messages disagree on the currency. A completion's stands, or else the first by name."],
  currencies_mixed: ['fail', 'Amounts in different currencies are joined under this key, and cannot be added up.'],
  supplied_ignored: ['warn', 'A supplied amount or currency disagrees with what the rail stated, and was not used.'],
  refund_unknown: [
    'fail',
    'Money went back to the buyer, but how much cannot be read. Send the order again with the amount, or supply refunded.',
  ],
  refund_exceeds_total: ['warn', 'Refunds add up to more than the sale, and were capped at its amount.'],
  return_and_refund: [
    'warn',
    'Returns and refunds differ in amount. They were taken as the same money, at the larger sum.',
  ],
  dispute_counted: ['warn', 'A completed dispute was counted as money returned. The rail does not say who won it.'],
  extra_charge: ['warn', "An adjustment charges the buyer more. It was not added to the order's total."],
  adjustment_status_unknown: ['warn', 'An adjustment is not pending, completed or failed. It was taken as pending.'],
  status_unknown: [
    'warn',
    "The order's status is not one that ACP defines. Say what it means in status_map, and recalculate if the sale is booked.",
  ],
  cancellation_overruled: [
    'warn',
    'The order was cancelled, and counts because the merchant has since said it is paid.',
  ],
  request_mismatch: ['warn', 'The payment request sent with a receipt belongs to another payment, and was not used.'],
  mandate_mismatch: ['warn', "A receipt's reference is not the hash of the mandate sent with it, which was not used."],
  test_payment_ignored: ['warn', 'A payment on a test network is joined to this sale, and was not counted.'],
  context_unreadable: ['warn', 'A context id is not 32 hexadecimal digits, and was not used.'],
  transaction_detected_by_heuristic: ['warn', "Only the tool's name suggests a transaction (§3)."],
} as const;

export type Note = keyof typeof NOTES;

/** These rest on our reading of a rail, where the rail itself is silent. */
const JUDGEMENTS = new Set<Note>(['return_and_refund', 'dispute_counted']);

export const findingOf = (note: Note): Finding =>
  (JUDGEMENTS.has(note) ? trust : structural)(note, NOTES[note][0], NOTES[note][1]);
