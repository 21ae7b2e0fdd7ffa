import { structural, trust, type Finding } from '../findings.ts';
import { summarize } from '../identity/problems.ts';
import { revocations, type Chain, type ChainProblem, type Revoked } from './chain.ts';
import { approvalGate, chargesOf, gateCheck, merchantGate, scopeGate, spendGate, type GateCheck } from './gates.ts';
import type { Offer } from './offer.ts';

/** What only the keeper of the budgets knows. It may be read under a lock, after the chain was verified. */
export interface LedgerState {
  /** Spent or reserved so far, by link id and in each link's unit. */
  readonly spent?: ReadonlyMap<string, bigint>;
  readonly revoked?: Revoked;
  /** A person has approved this purchase. It answers the approval gate and no other. */
  readonly approved?: boolean;
}

/** Plain JSON: amounts are decimal strings in the smallest unit. */
export interface Preflight {
  readonly permitted: boolean;
  readonly decision: 'permit' | 'deny' | 'needs_approval';
  readonly checks: GateCheck[];
  readonly warnings: string[];
  readonly blockedReason?: string;
  /** Null where the offer has no price, or none that can be worked out. */
  readonly price: { amount: string; currency: string; quantity: number; network?: string } | null;
  /** What to reserve against each link that has a limit. Empty on a deny. */
  readonly charges: { linkId: string; amount: string }[];
  readonly findings: Finding[];
}

const UNSIGNED = 'The terms are unsigned, so nothing about them is authenticated.';
const UNPINNED = 'No trusted roots were given, so the principal is whoever signed the first link.';
const UNREADABLE = 'The delegation could not be read.';

/** Runs the four gates. It checks no signature and reads no clock, so it is cheap to hold a lock around. */
export function runGates(offer: Offer, chain: Chain, ledger: LedgerState = {}): Preflight {
  const { links } = chain;
  const { cost } = offer;
  const errors = [...chain.errors, ...revocations(links, ledger.revoked)];
  const unlisted = cost.kind === 'unlisted' && `${offer.merchant} offers nothing named "${offer.name}".`;
  const obstacle = unlisted || (links.length === 0 && UNREADABLE);
  const gates = [
    scopeGate(offer, links),
    spendGate(offer, links, ledger.spent),
    merchantGate(offer, links),
    approvalGate(offer, links, ledger.approved === true),
  ].map((gate) => (obstacle ? gateCheck(gate.check, false, obstacle) : gate));
  const [scope, spend, merchant, approval] = gates as [GateCheck, GateCheck, GateCheck, GateCheck];

  const chainCheck = errors.length > 0 ? [gateCheck('delegation_chain', false, summarize(errors))] : [];
  const checks = unlisted ? [gateCheck('intent_exists', false, unlisted)] : [...chainCheck, ...gates];
  const blocker = checks.find(({ passed }) => !passed);
  // Approval is the last gate, so it is the first to fail only when all else has passed.
  const decision = !blocker ? 'permit' : blocker === approval ? 'needs_approval' : 'deny';

  const warnings = [...offer.warnings];
  if (!approval.passed && !obstacle) warnings.push(approval.detail);
  const validity = validityFinding(chain, errors);
  return {
    permitted: !blocker,
    decision,
    checks,
    warnings,
    ...(blocker && { blockedReason: blocker.detail }),
    price: cost.kind === 'priced' ? { ...cost.price, amount: String(cost.price.amount) } : null,
    charges: (decision === 'deny' ? [] : chargesOf(offer, links)).map(({ linkId, amount }) => ({
      linkId,
      amount: String(amount),
    })),
    findings: [
      structural('scope_membership', scope.passed ? 'pass' : 'fail', scope.detail),
      validity,
      structural('spend_limit', spend.passed ? 'pass' : 'fail', spend.detail),
      floorFinding(validity, scope),
      ...trustFindings(chain, errors),
      trust('merchant_whitelist', merchant.passed ? 'pass' : 'fail', merchant.detail),
      trust('human_approval', approval.passed ? 'pass' : 'warn', approval.detail),
    ],
  };
}

/** Leaves out whom this engine trusts and what it has heard revoked, so that every engine finds the same. */
function validityFinding({ basis }: Chain, errors: readonly ChainProblem[]): Finding {
  const faults = errors.filter(({ rule }) => rule !== 'untrusted_root' && rule !== 'revoked');
  if (faults.length > 0) return structural('chain_validity', 'fail', summarize(faults));
  return basis === 'unsigned' ? structural('chain_validity', 'warn', UNSIGNED) : structural('chain_validity', 'pass');
}

/** The floor beneath every purchase: it traces to a principal through valid links, and stays within their scope. */
function floorFinding(validity: Finding, scope: GateCheck): Finding {
  if (validity.result !== 'pass') {
    return structural('floor_compliance', scope.passed ? validity.result : 'fail', 'It traces to no principal.');
  }
  return scope.passed
    ? structural('floor_compliance', 'pass')
    : structural('floor_compliance', 'fail', 'It is outside the authority that the principal gave.');
}

function trustFindings({ basis, links }: Chain, errors: readonly ChainProblem[]): Finding[] {
  const untrusted = errors.find(({ rule }) => rule === 'untrusted_root');
  const revoked = errors.find(({ rule }) => rule === 'revoked');
  const revocation = revoked ? [trust('revocation', 'fail', revoked.message)] : [];
  if (untrusted || links.length === 0) {
    return [trust('root_trust', 'fail', untrusted?.message ?? UNREADABLE), ...revocation];
  }
  if (basis === 'pinned') return [trust('root_trust', 'pass'), ...revocation];
  return [trust('root_trust', 'warn', basis === 'unsigned' ? UNSIGNED : UNPINNED), ...revocation];
}
