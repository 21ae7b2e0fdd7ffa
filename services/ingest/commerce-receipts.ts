import { verifyCommerceReceipt, type ReceiptFacts } from '../../shared/commerce/index.ts';
import { summarize } from '../../shared/identity/problems.ts';
import { isObject, type JsonObject } from '../../shared/json.ts';
import { unwrap } from '../../shared/rails/unwrap.ts';
import { HttpError } from '../http/problem.ts';

const MAX_RECEIPTS = 100;

const isSignedReceipt = ({ receiptId, checkout, signature }: JsonObject): boolean =>
  receiptId !== undefined && isObject(checkout) && signature != null;

/**
 * The completed checkouts among a body's signed commerce receipts, wherever the rails would find them. Give it the body
 * as it was sent: redaction changes the bytes that a signature covers.
 */
export function verifiedReceiptsIn(body: unknown): ReceiptFacts[] {
  const signed = unwrap({ body }).payloads.filter(isSignedReceipt);
  if (signed.length > MAX_RECEIPTS) {
    throw new HttpError(400, 'too_many_receipts', `Send at most ${MAX_RECEIPTS} signed commerce receipts at a time.`);
  }
  const completed = new Map<string, ReceiptFacts>();
  for (const receipt of signed) {
    const check = verifyCommerceReceipt(receipt);
    if (!check.valid) {
      const isForged = check.errors.some(({ rule }) => rule === 'bad_signature');
      const detail = `The commerce receipt does not verify, and nothing was recorded. ${summarize(check.errors)}`;
      throw new HttpError(
        400,
        isForged ? 'receipt_signature_invalid' : 'invalid_receipt',
        detail,
        check.errors.slice(0, 100),
      );
    }
    // MCP repeats structured content as text.
    if (check.completed) completed.set(check.id, check);
  }
  return [...completed.values()];
}
