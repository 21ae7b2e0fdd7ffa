import { z } from 'zod';
import { hashRef } from '../hash.ts';
import { keyNamedBy } from '../identity/did.ts';
import { problem, problemsOf, type Problem } from '../identity/problems.ts';
import { isObject, MAX_JSON_DEPTH, nestsDeeperThan } from '../json.ts';
import { currencyCode, hexKey, hexSignature, identifier, instant, MAX_SIGNED_BYTES, minorUnits } from './aps-fields.ts';
import { keyFromHex, signedBytes, verifyAps } from './aps-signing.ts';
import { MAX_CHAIN_LENGTH, type Link } from './chain.ts';
import { commerceCurrency, ledgerMoney, type Money } from './price.ts';

const receiptSchema = z.object({
  receiptId: identifier,
  timestamp: instant,
  agentId: identifier,
  delegationId: identifier,
  delegationChain: z
    .array(hexKey)
    .min(1)
    .max(MAX_CHAIN_LENGTH + 1),
  beneficiary: identifier,
  action: z.object({
    type: z.enum(['create', 'update', 'complete', 'cancel'].map((verb) => `commerce:${verb}_checkout`)),
    scopeUsed: identifier,
    spend: z.object({ amount: minorUnits, currency: currencyCode, network: identifier.nullish() }),
  }),
  checkout: z.object({
    sessionId: identifier,
    merchantName: identifier,
    totalAmount: minorUnits,
    totalCurrency: currencyCode,
    status: identifier,
  }),
  service: z.object({ origin: identifier.nullish(), did: identifier.nullish() }).nullish(),
  intent: z.object({ name: identifier.nullish() }).nullish(),
  preflightId: identifier.nullish(),
  signature: hexSignature,
});

/** What a receipt's signer says happened. Keys are base64url; all text is safe to store. */
export interface ReceiptFacts extends Money {
  /** The hash of the signed bytes. Unlike `receiptId`, nobody else can claim it. */
  readonly id: string;
  readonly receiptId: string;
  readonly timestamp: string;
  readonly signer: string;
  /** The first key of the receipt's chain: only a claim, unless `links` was given. */
  readonly principal: string;
  /** From principal to signer. */
  readonly keys: readonly string[];
  readonly beneficiary: string;
  readonly delegationId: string;
  readonly sessionId: string;
  readonly preflightId: string | undefined;
  readonly merchant: string;
  readonly intent: string | undefined;
  readonly serviceDid: string | undefined;
  /** False for a checkout that was only created, updated or cancelled. */
  readonly completed: boolean;
  /** The amount as a sale is booked. Undefined for USDC on no known network. */
  readonly booking: Money | undefined;
}

type ReceiptProblem = Problem<'malformed' | 'bad_signature' | 'amount_mismatch' | 'chain_mismatch'>;

export type ReceiptCheck =
  | ({ readonly valid: true; readonly errors: ReceiptProblem[] } & ReceiptFacts)
  | { readonly valid: false; readonly errors: ReceiptProblem[] };

interface ReceiptCheckOptions {
  /** The links of a valid chain. The receipt must then have been issued under exactly that chain. */
  readonly links?: readonly Pick<Link, 'signer' | 'delegate' | 'delegationId'>[];
}

/** Verifies an APS commerce receipt against the last key of its own chain. A bad one is reported, never thrown. */
export function verifyCommerceReceipt(receipt: unknown, { links }: ReceiptCheckOptions = {}): ReceiptCheck {
  const readable = isObject(receipt) && !nestsDeeperThan(receipt, MAX_JSON_DEPTH);
  const bytes = readable ? signedBytes(receipt) : undefined;
  if (!bytes || bytes.length > MAX_SIGNED_BYTES) {
    const message = `A receipt is a JSON object of at most ${MAX_SIGNED_BYTES} bytes and ${MAX_JSON_DEPTH} levels.`;
    return { valid: false, errors: [problem('malformed', [], message)] };
  }
  const { data: fields, error } = receiptSchema.safeParse(receipt);
  if (!fields) return { valid: false, errors: problemsOf('malformed', error.issues) };

  const facts = factsOf(fields, bytes);
  const errors = links ? chainErrors(facts, links) : [];
  if (!verifyAps(bytes, fields.signature, fields.delegationChain.at(-1) ?? '')) {
    errors.push(problem('bad_signature', ['signature'], 'It was not signed by the last key of its delegationChain.'));
  }
  const { totalAmount, totalCurrency } = fields.checkout;
  if (BigInt(totalAmount) !== facts.amount || commerceCurrency(totalCurrency) !== facts.currency) {
    errors.push(problem('amount_mismatch', ['action', 'spend'], "The spend must equal the checkout's total."));
  }
  if ((keyNamedBy(fields.agentId) ?? facts.signer) !== facts.signer) {
    errors.push(problem('chain_mismatch', ['agentId'], 'It names another key than the last of delegationChain.'));
  }
  if (facts.keys.length > 1 && (keyNamedBy(fields.beneficiary) ?? facts.principal) !== facts.principal) {
    errors.push(problem('chain_mismatch', ['beneficiary'], 'It names another key than the first of delegationChain.'));
  }
  return errors.length > 0 ? { valid: false, errors } : { valid: true, errors, ...facts };
}

function factsOf(fields: z.infer<typeof receiptSchema>, bytes: Buffer): ReceiptFacts {
  const { receiptId, timestamp, beneficiary, delegationId, action, checkout, service } = fields;
  const keys = fields.delegationChain.map(keyFromHex);
  const money = { amount: BigInt(action.spend.amount), currency: commerceCurrency(action.spend.currency) ?? '' };
  return {
    id: hashRef(bytes),
    receiptId,
    timestamp,
    signer: keys.at(-1) ?? '',
    principal: keys[0] ?? '',
    keys,
    beneficiary,
    delegationId,
    sessionId: checkout.sessionId,
    preflightId: fields.preflightId ?? undefined,
    merchant: service?.origin ?? checkout.merchantName,
    intent: fields.intent?.name ?? undefined,
    serviceDid: service?.did ?? undefined,
    completed: action.type === 'commerce:complete_checkout' && checkout.status === 'completed',
    ...money,
    booking: ledgerMoney(money, action.spend.network ?? undefined),
  };
}

function chainErrors(facts: ReceiptFacts, links: NonNullable<ReceiptCheckOptions['links']>): ReceiptProblem[] {
  const last = links.at(-1);
  if (facts.keys.join() !== [...links.map(({ signer }) => signer), last?.delegate].join()) {
    return [problem('chain_mismatch', ['delegationChain'], 'These are not the keys of the delegation chain.')];
  }
  if (facts.delegationId !== last?.delegationId) {
    return [problem('chain_mismatch', ['delegationId'], `The chain ends in ${last?.delegationId}.`)];
  }
  return [];
}
