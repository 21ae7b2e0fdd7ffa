import type { DetailedDetection } from '../detection/index.ts';
import type { Finding } from '../findings.ts';
import { isTestNetwork, normalizeCurrency } from '../money/currencies.ts';
import { KEY_RANK, type Protocol } from '../rails/rail.ts';
import { contentId } from '../records/index.ts';
import type { Notes } from './amounts.ts';
import { CONTEXT_SOURCES, type SaleFacts } from './facts.ts';
import { PLACEHOLDER_PREFIX } from './merchant-facts.ts';
import { findingOf } from './notes.ts';
import { saleMoney } from './sale-money.ts';
import { type Reason, type Standing, standingOf, type StatusMap } from './standing.ts';

export interface SummaryOptions {
  /** The merchant's. It fills in for ACP and UCP alone. */
  readonly currency?: string | null;
  /** What the merchant's own order statuses mean. */
  readonly status_map?: StatusMap | null;
}

export interface SaleSummary {
  readonly order_key: string;
  /** False while only links and supplies have come. */
  readonly has_message: boolean;
  readonly protocol: Protocol | null;
  /** The profile's answer (§3) for any of its messages. */
  readonly detected: boolean;
  readonly detection: Pick<DetailedDetection, 'protocol' | 'hook' | 'receipt_identity_source'> | null;
  /** False under a placeholder key. Such a sale must never be booked. */
  readonly identified: boolean;
  readonly payment: Standing['payment'];
  /** Why it is not payable. */
  readonly reason: Reason | null;
  readonly amount: bigint | null;
  /** Null while a refund's amount cannot be told, and then nothing may be booked. Never more than `amount`. */
  readonly refunded: bigint | null;
  readonly currency: string | null;
  readonly occurred_at: number;
  readonly received_at: number;
  /** The one to emit comes first. */
  readonly content_ids: readonly [string, ...string[]];
  readonly contexts: readonly { readonly source: (typeof CONTEXT_SOURCES)[number]; readonly context_id: string }[];
  /** The hash of the record that an atrib token names. */
  readonly token: string | null;
  readonly session_token: string | null;
  readonly findings: Finding[];
}

function detectionOf({ detection }: SaleFacts): SaleSummary['detection'] {
  if (!detection) return null;
  const [protocol, hook, receipt_identity_source] = detection[1].split(' ');
  // The text was joined from exactly these three.
  return { protocol, hook, receipt_identity_source } as SaleSummary['detection'];
}

function contextsOf({ link, contexts = [] }: SaleFacts): SaleSummary['contexts'] {
  const others = contexts
    .filter(([, context_id]) => context_id !== link?.value)
    .map(([source, context_id]) => ({ source: CONTEXT_SOURCES[source] ?? 'attribution', context_id }));
  return link ? [{ source: 'link', context_id: link.value }, ...others] : others;
}

/** A sale as its facts now stand. */
export function summarize(facts: SaleFacts, options: SummaryOptions = {}): SaleSummary {
  const notes: Notes = new Set(facts.notes);
  const [rank, order_key] = facts.keys[0] ?? [KEY_RANK.placeholder, ''];
  const standing = standingOf(facts, options.status_map ?? undefined, notes);
  const money = saleMoney(facts, standing, options.currency ? normalizeCurrency(options.currency) : undefined, notes);
  const isPlayMoney =
    money.currency?.includes('/') && standing.payment !== 'not_payable' && isTestNetwork(money.currency);
  const protocol = (facts.protocol?.[1] ?? null) as Protocol | null;
  if (protocol === 'heuristic') notes.add('transaction_detected_by_heuristic');

  const received_at = facts.received_at ?? facts.named_at ?? 0;
  // §3 has no answer for a message that came with no URL of any kind.
  const [emitted = contentId(`urn:tributary:order:${encodeURIComponent(order_key)}`, 'checkout'), ...others] =
    facts.content_ids?.map(([, id]) => id) ?? [];
  return {
    order_key,
    has_message: facts.received_at !== undefined,
    protocol,
    detected: facts.detection !== undefined,
    detection: detectionOf(facts),
    identified: rank < KEY_RANK.placeholder || !order_key.startsWith(PLACEHOLDER_PREFIX),
    payment: isPlayMoney ? 'not_payable' : standing.payment,
    reason: isPlayMoney ? 'test_network' : (standing.reason ?? null),
    ...money,
    occurred_at: facts.occurred_at ?? received_at,
    received_at,
    content_ids: [emitted, ...others],
    contexts: contextsOf(facts),
    token: facts.token?.[1] ?? null,
    session_token: facts.session_token?.[1] ?? null,
    findings: [...notes].sort().map(findingOf),
  };
}
