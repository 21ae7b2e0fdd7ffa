export interface AgentPrice {
  /** Whole minor units. */
  readonly amount: number;
  readonly currency: string;
  readonly per?: string;
}

export interface AgentCapability {
  readonly id: string;
  readonly endpoint: string;
  readonly schema: string;
  readonly description?: string;
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly price?: AgentPrice;
}

/** An agent/1 document that `checkAgentDocument` has passed. */
export interface AgentDocument {
  readonly contract: 'agent/1';
  readonly domain: string;
  readonly org: string;
  readonly accountable: { readonly name: string; readonly email: string };
  readonly updated: string;
  readonly capabilities: readonly AgentCapability[];
  readonly auth: readonly { method: string; issuer?: string; scopes?: readonly string[]; detail?: string }[];
  readonly payment?: readonly { method: string; currencies?: readonly string[]; terms?: string; detail?: string }[];
  readonly policies?: {
    readonly rateLimit?: { readonly requests: number; readonly per: 'second' | 'minute' | 'hour' | 'day' };
    readonly jurisdictions?: readonly string[];
    readonly humanApprovalAtOrAbove?: AgentPrice;
    readonly humanApprovalFor?: readonly string[];
    readonly terms?: string;
  };
  readonly handshake?: string;
  readonly frontdoor?: string;
}

export const AGENT_RULES = [
  'wrong-contract',
  'unknown-key',
  'no-accountable-human',
  'placeholder-contact',
  'capability-not-verb',
  'department-capability',
  'duplicate-capability',
  'http-endpoint',
  'cross-domain-endpoint',
  'no-schema-link',
  'float-price',
  'no-currency',
  'price-without-payment',
  'approval-unknown-capability',
  'not-an-object',
  'missing-field',
  'bad-domain',
  'bad-org',
  'bad-date',
  'no-capabilities',
  'no-endpoint',
  'bad-endpoint',
  'bad-schema-link',
  'bad-method',
  'duplicate-method',
  'domain-mismatch',
  'bad-field',
] as const;

export type AgentRule = (typeof AGENT_RULES)[number];
