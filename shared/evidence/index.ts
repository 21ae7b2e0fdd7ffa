import type { EvidenceOptions, EvidenceResult } from './types.ts';
import { checkEvidence, checkEvidenceAsync } from './verify.ts';

export { compareMandate } from './compare-mandate.ts';
export { evidenceFindings } from './evidence-findings.ts';
export {
  evidenceBundleSchema,
  evidencePolicySchema,
  receiptJwtIssuersSchema,
  trustedIssuerKeysSchema,
} from './schemas.ts';
export type { EvidenceOptions, EvidenceResult } from './types.ts';

/** The only place where the system clock and the global `fetch` come in, for callers who pass neither. */
function withDefaults(options: Partial<EvidenceOptions> | undefined): EvidenceOptions {
  return {
    ...options,
    nowSeconds: options?.nowSeconds ?? Math.floor(Date.now() / 1000),
    fetch: options?.fetch ?? fetch,
  };
}

/** Checks AP2 and Verifiable Intent evidence (§11) without the network. It never throws on any JSON. */
export function verifyAp2ViEvidence(bundle: unknown, options?: Partial<EvidenceOptions>): EvidenceResult {
  return checkEvidence(bundle, withDefaults(options));
}

/** As `verifyAp2ViEvidence`, and also fetches the key sets, status lists and type metadata that it is told to. */
export function verifyAp2ViEvidenceAsync(bundle: unknown, options?: Partial<EvidenceOptions>): Promise<EvidenceResult> {
  return checkEvidenceAsync(bundle, withDefaults(options));
}
