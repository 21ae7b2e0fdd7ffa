import type { JsonObject } from '../json.ts';
import type { Context } from './input.ts';
import { isFetchProblem } from './key-sources.ts';
import { statusProblem } from './status-list.ts';
import type { Token } from './token.ts';
import { typeMetadataProblem } from './type-metadata.ts';

/** A conformance check that needs one of the caller's fetchers (§11). */
interface OnlineCheck {
  readonly token: Token;
  readonly subject: 'status' | 'type_metadata';
  readonly claims: JsonObject;
}

export function onlineChecksOf(tokens: readonly Token[], { options }: Context): OnlineCheck[] {
  const checks: OnlineCheck[] = [];
  if (options.sdJwtConformancePolicy === 'off') return checks;
  for (const token of tokens) {
    const claims = token.sdJwt?.claims;
    if (!claims || token.profile !== 'sd-jwt-vc') continue;
    if (claims.status != null) checks.push({ token, subject: 'status', claims });
    if (options.sdJwtVc?.loadTypeMetadata && claims.vct != null)
      checks.push({ token, subject: 'type_metadata', claims });
  }
  return checks;
}

export function reportUnchecked({ token, subject }: OnlineCheck): void {
  token.failConformance(`${subject}_unchecked`, `${subject}_unchecked`);
}

export async function runOnlineCheck(check: OnlineCheck, context: Context): Promise<void> {
  const { token, subject, claims } = check;
  // A URL that no trusted key stands behind is never handed to a fetcher.
  if (!token.trusted) return reportUnchecked(check);
  const problem = await (subject === 'status'
    ? statusProblem(claims.status, context)
    : typeMetadataProblem(claims, context.options.sdJwtVc ?? {}));
  if (problem === undefined) return;
  context.report.retryable ||= isFetchProblem(problem);
  token.failConformance(problem, problem);
}
