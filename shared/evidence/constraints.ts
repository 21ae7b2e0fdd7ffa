import { isObject, type JsonObject } from '../json.ts';
import { RULES, type Facts } from './constraint-rules.ts';
import type { Context } from './input.ts';
import { decodeJson } from './jwt.ts';
import { enforceLimit } from './limits.ts';
import { isBound, type Mandate, type Purchase } from './mandates.ts';
import { failed, unresolved } from './outcome.ts';
import { shown } from './report.ts';
import { isWithheld, withholdsClaims } from './sd-jwt.ts';
import { KINDS, type ConstraintCheck, type ConstraintOutcome, type ConstraintsResult } from './types.ts';

/** Without these an open mandate would let the agent buy anything, or pay for any checkout. */
const REQUIRED = { checkout: 'checkout.line_items', payment: 'payment.reference' } as const;

const unprefixed = (type: string) => (type.startsWith('mandate.') ? type.slice('mandate.'.length) : type);

/** Holds the closed mandates against every constraint of the open ones (§11). */
export function checkConstraints(purchase: Purchase | undefined, context: Context): ConstraintsResult {
  const { report, options, now } = context;
  if (options.constraintPolicy === 'off') return { status: 'not_checked', checks: [] };
  if (!purchase || KINDS.every((kind) => purchase[kind].open.length === 0)) {
    return { status: 'not_applicable', checks: [] };
  }
  const facts: Facts = {
    checkout: readCheckout(purchase.checkout.closed),
    payment: purchase.payment.closed?.claims,
    openCheckoutHashes: purchase.openCheckoutHashes,
    bound: isBound(purchase),
    now,
  };

  const checks: ConstraintCheck[] = [];
  for (const domain of KINDS) {
    const record = (type: string, outcome: ConstraintOutcome, ending: string = outcome.status) => {
      checks.push({ type, domain, ...outcome });
      enforceLimit('constraints', checks.length);
      if (outcome.status !== 'passed') report.underPolicy(options.constraintPolicy, `vi_constraint_${ending}:${type}`);
    };
    const { open } = purchase[domain];
    let hasRequired = false;
    for (const { claims } of open) {
      if (withholdsClaims(claims)) record('withheld', unresolved('Part of the open mandate is withheld.'));
      const constraints: unknown = claims.constraints ?? [];
      if (!Array.isArray(constraints)) record('malformed', failed('"constraints" is not a list.'));
      for (const constraint of Array.isArray(constraints) ? (constraints as unknown[]) : []) {
        if (isWithheld(constraint)) record('withheld', unresolved('A constraint is withheld.'));
        else if (!isObject(constraint) || typeof constraint.type !== 'string') {
          record('malformed', failed('A constraint has no type.'));
        } else {
          const type = unprefixed(constraint.type);
          hasRequired ||= type === REQUIRED[domain];
          record(shown(constraint.type) ?? type, evaluate(type, constraint, facts));
        }
      }
    }
    if (open.length > 0 && !hasRequired) record(REQUIRED[domain], failed('The open mandate must have it.'), 'missing');
  }
  return { status: overallStatus(checks), checks };
}

function evaluate(type: string, constraint: JsonObject, facts: Facts): ConstraintOutcome {
  const rule = RULES.get(type);
  if (!rule) return { status: 'unsupported', reason: 'This type is not one of the eight in §11.' };
  return withholdsClaims(constraint) ? unresolved('Part of the constraint is withheld.') : rule(constraint, facts);
}

function overallStatus(checks: readonly ConstraintCheck[]): ConstraintsResult['status'] {
  if (checks.some(({ status }) => status === 'failed')) return 'failed';
  return checks.every(({ status }) => status === 'passed') ? 'passed' : 'unresolved';
}

function readCheckout(closed: Mandate | undefined): JsonObject | undefined {
  const jwt = closed?.claims.checkout_jwt;
  const payload = typeof jwt === 'string' ? decodeJson(jwt.split('.', 2)[1] ?? '') : undefined;
  return isObject(payload) ? payload : undefined;
}
