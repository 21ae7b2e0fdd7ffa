// What a sale's bundles amount to. It is worked out anew whenever the sale changes, so late facts count.
import { compareMandate } from '../evidence/index.ts';
import { type Finding, structural, trust } from '../findings.ts';
import { printable } from '../json.ts';
import type { SaleEvidence } from '../sale.ts';
import { type EvidenceCheck, orderFinding } from './evidence-check.ts';
import type { SaleFacts } from './facts.ts';
import type { SaleSummary } from './summarize.ts';

export interface Bundle {
  readonly id: string;
  readonly outcome: EvidenceCheck | null;
  readonly retry: SaleEvidence['retry'];
}

export interface Verdict {
  readonly view: SaleEvidence;
  readonly findings: readonly Finding[];
}

const UNAUTHENTICATED =
  "Nothing in the bundle was verified under a trust root. Check the merchant's evidence settings.";
const NO_MANDATE = 'The bundle holds no verified closed mandate, so it could be shown for any purchase.';

export const hasFailed = (finding: Finding): boolean => finding.result === 'fail';

/** Holds a checked bundle against the sale. */
export function fitFindings(check: EvidenceCheck, facts: SaleFacts, summary: SaleSummary): Finding[] {
  if (!check.result.authenticated) return [];
  return [...compareMandate(check.result.mandate, summary), orderFinding(check, facts)];
}

/** `ofSale` is what was found by holding it against this sale and the merchant's others. */
export function verdictOf({ id, outcome, retry }: Bundle, ofSale: readonly Finding[] = []): Verdict {
  const result = outcome?.result;
  const findings = (outcome?.findings ?? []).map((finding) =>
    finding.check === 'evidence_authenticated' && !result?.authenticated
      ? trust(finding.check, 'fail', UNAUTHENTICATED)
      : finding,
  );
  if (result?.valid && result.authenticated && result.mandateIds.length === 0) {
    findings.push(structural('evidence_mandate', 'fail', NO_MANDATE));
  }
  findings.push(...ofSale);
  if (retry) findings.push(trust('evidence_retry', 'warn', `${retry.reason} It will be tried again.`));

  // As the library reports them when it is given the sale's total.
  const mismatches = ofSale
    .filter((finding) => hasFailed(finding) && /^mandate_(amount|currency)$/.test(finding.check))
    .map(({ check }) => `${check}_mismatch`);
  const mandate = result?.mandate;
  const view: SaleEvidence = {
    status: !result ? 'pending' : result.valid && !findings.some(hasFailed) ? 'passed' : 'failed',
    id,
    valid: result ? result.valid && mismatches.length === 0 : null,
    authenticated: result?.authenticated ?? null,
    transactionAccepted: result?.transactionAccepted ?? null,
    mode: result?.vi.mode ?? null,
    delegationOk: result?.vi.delegationOk ?? null,
    checkoutPaymentBindingOk: result?.vi.checkoutPaymentBindingOk ?? null,
    constraints: result?.vi.constraints.status ?? null,
    mandate: mandate ? { amount: mandate.amount, currency: printable(mandate.currency) } : null,
    errors: [...(result?.errors ?? []), ...mismatches].map((code) => printable(code)),
    warnings: (result?.warnings ?? []).map((code) => printable(code)),
    checked_at: outcome?.checked_at ?? null,
    retry,
  };
  return { view, findings };
}

/** Faults that say only that a part was left out. A whole bundle makes up for them. */
const INCOMPLETE = /^(ap2_\w+_receipt_mandate_missing|vi_l2_missing|evidence_mandate)$/;

const stands = ({ view, findings }: Verdict): boolean =>
  view.authenticated === true && findings.some((finding) => hasFailed(finding) && !INCOMPLETE.test(finding.check));

/**
 * Of one or more verdicts, oldest first, the one that decides. A failure of verified evidence outweighs everything,
 * and one of a bundle that anybody could have made outweighs nothing.
 */
export function decidingVerdict(verdicts: readonly Verdict[]): Verdict {
  const inStatus = (status: SaleEvidence['status']) => verdicts.filter(({ view }) => view.status === status);
  const deciding =
    verdicts.findLast(stands) ?? inStatus('pending').at(-1) ?? inStatus('passed').at(-1) ?? verdicts.at(-1)!;
  const others = inStatus('failed').filter((verdict) => verdict !== deciding).length;
  if (others === 0) return deciding;
  const note = trust('evidence_other_bundles', 'warn', `${others} other bundle(s) for this sale failed.`);
  return { view: deciding.view, findings: [...deciding.findings, note] };
}
