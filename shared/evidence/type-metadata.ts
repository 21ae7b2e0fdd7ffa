import { isObject, type JsonObject } from '../json.ts';
import { isWithheld, withholdsClaims } from './sd-jwt.ts';
import type { SdJwtVcOptions } from './types.ts';

const DEFAULT_EXTENDS_DEPTH = 10;

/** Loads a credential's type and those it extends. Returns the ending of a finding code unless it fits them all. */
export async function typeMetadataProblem(claims: JsonObject, options: SdJwtVcOptions): Promise<string | undefined> {
  const { vctFetcher, maxVctExtendsDepth = DEFAULT_EXTENDS_DEPTH } = options;
  if (!vctFetcher) return 'type_metadata_unchecked';
  const seen = new Set<string>();
  let vct = claims.vct;
  let integrity = claims['vct#integrity'];
  while (vct !== undefined) {
    if (typeof vct !== 'string' || seen.has(vct) || seen.size > maxVctExtendsDepth) return 'type_metadata_invalid';
    seen.add(vct);
    let metadata;
    try {
      metadata = await vctFetcher(vct, typeof integrity === 'string' ? integrity : undefined);
    } catch {
      return 'type_metadata_fetch_failed';
    }
    if (!isObject(metadata) || metadata.vct !== vct) return 'type_metadata_invalid';
    const rules: unknown = metadata.claims ?? [];
    if (!Array.isArray(rules)) return 'type_metadata_invalid';
    if (!rules.every((rule) => meetsRule(claims, rule))) return 'type_metadata_mismatch';
    vct = metadata.extends;
    integrity = metadata['extends#integrity'];
  }
  return undefined;
}

const meetsRule = (claims: JsonObject, rule: unknown) =>
  !isObject(rule) || rule.mandatory !== true || (Array.isArray(rule.path) && mayHave(claims, rule.path));

/** A mandatory claim may be withheld from a presentation, so it is missing only where nothing is withheld. */
function mayHave(value: unknown, [step, ...rest]: readonly unknown[]): boolean {
  if (step === undefined || isWithheld(value)) return value !== undefined;
  if (Array.isArray(value)) {
    if (step === null) return value.every((element) => mayHave(element, rest));
    return typeof step === 'number' && mayHave(value[step], rest);
  }
  if (!isObject(value) || typeof step !== 'string') return false;
  return Object.hasOwn(value, step) ? mayHave(value[step], rest) : withholdsClaims(value);
}
