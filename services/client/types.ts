// What the API takes and answers. Only types are imported, so none of the server's code comes with them.
import type { z } from 'zod';
import type { deliverySchema, eventSchema, EventType, Subscription } from '../../shared/events.ts';
import type { MerchantSettings, settingFields } from '../../shared/merchant-settings.ts';
import type { Run } from '../../shared/payouts/run.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import type { Sale } from '../../shared/sale.ts';

export type { EventType, Policy, Run as Payout, Sale, Subscription };
export type { Hold } from '../../shared/payouts/holds.ts';
export type { RunSummary as PayoutSummary } from '../../shared/payouts/run.ts';
export type { AtribRecord } from '../../shared/records/record.ts';
export type { Settlement } from '../../shared/sale.ts';
export type { Bundle } from '../../shared/settlement/bundle.ts';
export type { SettlementExplanation } from '../../shared/settlement/explanation-schema.ts';

export type Delivery = z.infer<typeof deliverySchema>;

type SubjectOf<Type extends EventType> = Type extends `payout.${string}`
  ? Run
  : Type extends `subscription.${string}`
    ? Subscription
    : Sale;

/** Testing `type` narrows `data`. */
export type TributaryEvent = {
  [Type in EventType]: Omit<z.infer<typeof eventSchema>, 'type' | 'data'> & { type: Type; data: SubjectOf<Type> };
}[EventType];

export type MerchantChange = Partial<z.input<z.ZodObject<typeof settingFields>>>;

export type NewMerchant = MerchantChange & { name: string; policy?: Policy | null; webhook_secret?: string };

export interface Merchant extends MerchantSettings {
  id: string;
  created_at: string;
  public_key: string;
  policy_version: number | null;
  webhook_url: string;
  /** Null once all of its tokens are revoked. */
  log_url: string | null;
  graph_url: string | null;
}

export type CreatedMerchant = Merchant & { api_key: string; webhook_secret: string; log_url: string };

export type TokenScope = 'merchant' | 'forwarder' | 'agent' | 'log' | 'graph';

export interface Token {
  id: string;
  scope: TokenScope;
  label: string | null;
  url: string | null;
  created_at: string;
  expires_at: string | null;
}

export type IssuedToken = Token & { token: string };

export interface CreatorFields {
  name: string;
  domain: string | null;
  server_url: string | null;
  keys: string[];
  payout_reference: string | null;
  accepted_floor: number;
}

export interface Creator extends CreatorFields {
  id: string;
  created_at: string;
  /** What its domain publishes. That makes no key trusted or registered. */
  discovery: {
    documents: Record<string, { outcome: string; reason: string | null; checked_at: string | null }>;
    org: string | null;
    accountable: { name: string; email: string } | null;
    claimed_keys: { key: string; source: string }[];
    policy: Policy | null;
  };
}

export interface PolicyVersion {
  version: number;
  current: boolean;
  url: string;
  created_at: string;
  policy: Policy;
  warnings: string[];
}

export interface Balance {
  creator_key: string;
  currency: string;
  amount: string;
}

/** A completion response or any rail's receipt, with what the forwarder knows about it. */
export interface Receipt {
  context_id?: string;
  order_key?: string;
  tool_name?: string;
  url?: string;
  headers?: Record<string, string>;
  body?: unknown;
  amount?: string;
  currency?: string;
  evidence?: object;
}
