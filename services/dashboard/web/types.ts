// What the pages read of the public API's replies, where the schema lives beside server code.
import type { z } from 'zod';
import type { Outcome } from '../../../infra/preflights/stored.ts';
import type { deliverySchema, eventSchema } from '../../../shared/events.ts';
import type { Finding } from '../../../shared/findings.ts';
import type { MerchantSettings } from '../../../shared/merchant-settings.ts';
import type { Policy } from '../../../shared/policy/index.ts';
import type { chainLinkSchema } from '../../../shared/sale.ts';

export interface MerchantView extends MerchantSettings {
  readonly id: string;
  readonly created_at: string;
  readonly public_key: string;
  readonly policy_version: number | null;
  readonly webhook_url: string;
  readonly log_url: string | null;
  readonly graph_url: string | null;
}

export interface Balance {
  readonly creator_key: string;
  readonly creator_id: string | null;
  readonly currency: string;
  readonly amount: string;
  readonly booked: string;
  readonly paid: string;
}

export interface Creator {
  readonly id: string;
  readonly name: string;
  readonly domain: string | null;
  readonly server_url: string | null;
  readonly keys: string[];
  readonly payout_reference: string | null;
  readonly accepted_floor: number;
  readonly discovery: {
    readonly documents: Record<string, { outcome: string; reason: string | null }>;
    readonly claimed_keys: { key: string }[];
  };
}

export interface PolicyVersion {
  readonly version: number;
  readonly current: boolean;
  readonly url: string;
  readonly created_at: string;
  readonly policy: Policy;
  readonly warnings: string[];
}

export interface WhatIf {
  readonly data: { order_key: string; findings: Finding[] }[];
  readonly totals: {
    creator_key: string;
    currency: string;
    amount_before: string;
    amount_after: string;
    change: string;
  }[];
}

export type Delivery = z.infer<typeof deliverySchema>;
export type Event = z.infer<typeof eventSchema>;

export interface Preflight extends Outcome {
  readonly id: string;
  readonly state: 'reserved' | 'confirmed' | 'waiting' | 'denied' | 'expired';
  readonly principal: string | null;
  readonly chain: z.infer<typeof chainLinkSchema>[];
  readonly created_at: string;
  readonly expires_at: string | null;
}
