import { isObject, type JsonObject } from '../json.ts';
import { checkLineItems } from './line-items.ts';
import { amountOf, isCount } from './mandates.ts';
import { failed, PASSED, unresolved } from './outcome.ts';
import { isWithheld } from './sd-jwt.ts';
import type { ConstraintOutcome } from './types.ts';

/** What the agent did, against which the user's constraints are held. */
export interface Facts {
  /** The payload of the hashed `checkout_jwt`. Nothing else may stand in for it. */
  readonly checkout: JsonObject | undefined;
  readonly payment: JsonObject | undefined;
  readonly openCheckoutHashes: readonly string[];
  readonly bound: boolean | null;
  readonly now: number;
}

type Rule = (constraint: JsonObject, facts: Facts) => ConstraintOutcome;
type Matcher = (allowed: JsonObject, actual: JsonObject) => boolean;

const isText = (value: unknown) => typeof value === 'string' && value !== '';

function sameIn(...fields: string[]): Matcher {
  return (allowed, actual) => fields.every((field) => isText(allowed[field]) && allowed[field] === actual[field]);
}

const sameId = sameIn('id');
const sameNameAndWebsite = sameIn('name', 'website');
const samePisp = sameIn('legal_name', 'brand_name', 'domain_name');
const sameMerchant: Matcher = (allowed, actual) =>
  allowed.id && actual.id ? sameId(allowed, actual) : sameNameAndWebsite(allowed, actual);

function checkAllowed({ allowed }: JsonObject, actual: unknown, matches: Matcher, noun: string): ConstraintOutcome {
  if (!Array.isArray(allowed)) return failed('"allowed" is not a list.');
  if (!isObject(actual)) return failed(`The closed mandate names no ${noun}.`);
  if (allowed.some((entry) => isObject(entry) && matches(entry, actual))) return PASSED;
  if (allowed.some(isWithheld)) return unresolved(`The ${noun} is not among the entries that are disclosed.`);
  return failed(`The ${noun} is not allowed.`);
}

function checkMerchant(constraint: JsonObject, { checkout, payment }: Facts): ConstraintOutcome {
  // A VI cart names no merchant, so the payee stands in.
  const merchant = checkout && (checkout.merchant ?? payment?.payee);
  if (merchant === undefined) return unresolved('No merchant can be read from the closed mandates.');
  return checkAllowed(constraint, merchant, sameMerchant, 'merchant');
}

function checkAmountRange({ currency, min, max }: JsonObject, payment: JsonObject): ConstraintOutcome {
  const low = min ?? 0;
  const high = max ?? Number.MAX_SAFE_INTEGER;
  if (!isText(currency) || (min ?? max) == null || !isCount(low) || !isCount(high)) {
    return failed('The range needs a currency and a bound in whole minor units.');
  }
  const total = amountOf(payment);
  if (!total) return failed('The payment has no amount in whole minor units.');
  if (total.currency !== currency) return failed('The payment is in another currency.');
  const amount = Number(total.amount);
  return amount >= low && amount <= high ? PASSED : failed(`The amount ${amount} is outside the range.`);
}

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** NaN if unreadable. A time without an offset is UTC, so that the verdict is the same on every machine. */
function instant(value: unknown, defaultTime = '00:00'): number {
  const [, day, time = defaultTime, offset = 'Z'] = (typeof value === 'string' && ISO_8601.exec(value)) || [];
  // Date.parse would roll 30 February over into March.
  if (!day || new Date(day).getUTCDate() !== Number(day.slice(8))) return NaN;
  return Date.parse(`${day}T${time}${offset}`);
}

function checkExecutionDate(constraint: JsonObject, payment: JsonObject, { now }: Facts): ConstraintOutcome {
  const from = constraint.not_before == null ? -Infinity : instant(constraint.not_before);
  const until = constraint.not_after == null ? Infinity : instant(constraint.not_after, '23:59:59.999');
  // A payment without a date is made at once.
  const date = payment.execution_date == null ? now * 1000 : instant(payment.execution_date);
  if ([from, until, date].some(Number.isNaN)) return failed('A date is not in ISO 8601 form.');
  return date >= from && date <= until ? PASSED : failed('The execution date is outside the window.');
}

function checkReference({ conditional_transaction_id: id }: JsonObject, facts: Facts): ConstraintOutcome {
  if (typeof id !== 'string') return failed('"conditional_transaction_id" is missing.');
  if (facts.openCheckoutHashes.length === 0) return unresolved('The open checkout mandate is not in the bundle.');
  if (!facts.openCheckoutHashes.includes(id)) return failed('It names another open checkout mandate.');
  if (facts.bound === null) return unresolved('It needs both closed mandates.');
  return facts.bound ? PASSED : failed('The payment is for another checkout.');
}

function onPayment(rule: (constraint: JsonObject, payment: JsonObject, facts: Facts) => ConstraintOutcome): Rule {
  return (constraint, facts) =>
    facts.payment ? rule(constraint, facts.payment, facts) : unresolved('The closed payment mandate is missing.');
}

const allowedInPayment = (field: string, matches: Matcher) =>
  onPayment((constraint, payment) => checkAllowed(constraint, payment[field], matches, field));

/** The eight types of §11, without VI's `mandate.` prefix. */
export const RULES: ReadonlyMap<string, Rule> = new Map<string, Rule>([
  ['checkout.allowed_merchants', checkMerchant],
  ['checkout.line_items', (constraint, facts) => checkLineItems(constraint, facts.checkout)],
  ['payment.amount_range', onPayment(checkAmountRange)],
  ['payment.allowed_payees', allowedInPayment('payee', sameMerchant)],
  ['payment.allowed_payment_instruments', allowedInPayment('payment_instrument', sameId)],
  ['payment.allowed_pisps', allowedInPayment('pisp', samePisp)],
  ['payment.execution_date', onPayment(checkExecutionDate)],
  ['payment.reference', checkReference],
]);
