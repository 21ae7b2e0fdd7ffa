import { z } from 'zod';

// Objects are strict so that unknown keys are reported. The caller turns those reports into warnings.

/** JSON Schema counts characters, where `length` counts UTF-16 units. */
const characters = (least: number, most: number) =>
  z.string().refine((text) => {
    const count = text.length > 2 * most ? Infinity : [...text].length;
    return count >= least && count <= most;
  }, `Must have ${least} to ${most} characters.`);

const text = z.string().optional();
const amount = z.number().min(0);
const open = z.looseObject({});
const share = z.number().min(0).max(1).optional();

const isHostName = (host: string) =>
  host.length <= 253 && host.split('.').every((label) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i.test(label));
const origin = z.string().refine(isHostName, 'Must be a host name with no scheme, port or path.');

const incentive = z.strictObject({ type: z.literal('cpa'), rate: amount, currency: z.literal('USDC') });

const splits = z
  .strictObject({ orchestrator: share, platform: share, referrer: share })
  // In millionths, so that a sum of exactly 0.999 is not lost to floating point.
  .refine(
    ({ orchestrator = 0, platform = 0, referrer = 0 }) =>
      Math.round(Math.abs(orchestrator + platform + referrer - 1) * 1e6) <= 1000,
    { message: 'The splits must total 1.', when: ({ issues }) => issues.every(({ code }) => code !== 'invalid_type') },
  );

const bounty = incentive.extend({ splits: splits.optional() });

const x402Network = z.strictObject({
  network: z.string(),
  asset: z.string(),
  contract: text,
  facilitator: z.url().optional(),
});

const x402Root = x402Network.partial().extend({
  supported: z.boolean().optional(),
  recipient: text,
  networks: z.array(x402Network).min(1).optional(),
});

const x402Prices = { direct_price: amount.optional(), ticket_price: amount.optional() };

const x402Intent = z.strictObject({
  ...x402Prices,
  supported: z.boolean().optional(),
  description: text,
  network_pricing: z
    .array(z.strictObject({ network: z.string(), ...x402Prices }))
    .min(1)
    .optional(),
});

const price = z.strictObject({
  amount,
  currency: z.enum(['USD', 'USDC']),
  model: z.enum(['per_call', 'per_unit', 'flat']).optional(),
  unit_param: text,
  free_tier: z.int().min(0).optional(),
  network: z.union([z.string(), z.array(z.string()).min(1)]).optional(),
});

const parameter = z.strictObject({
  type: z.enum(['string', 'integer', 'number', 'boolean', 'array', 'object']),
  required: z.boolean().optional(),
  description: characters(0, 200).optional(),
  enum: z.array(z.unknown()).min(1).optional(),
  default: z.unknown().optional(),
});

const returns = z.strictObject({
  type: z.enum(['object', 'array', 'string']).optional(),
  description: characters(0, 200).optional(),
  properties: z.record(z.string(), z.looseObject({ type: text, description: text })).optional(),
});

/** The short form's price. It is read in either form, since ignoring it would make a paid intent free. */
const pricing = z.strictObject({
  model: z.enum(['per_call', 'per_unit', 'flat', 'free']),
  amount: amount.optional(),
  currency: text,
  unit: text,
});

const intent = z.strictObject({
  name: z
    .string()
    .max(64)
    .regex(/^[a-z][a-z0-9_]*$/, 'Must be snake_case, such as search_products.'),
  description: characters(10, 500),
  endpoint: text,
  method: z.enum(['GET', 'POST', 'PUT', 'DELETE']).optional(),
  parameters: z.record(z.string(), parameter).optional(),
  returns: returns.optional(),
  price: price.optional(),
  pricing: pricing.optional(),
  bounty: bounty.optional(),
  incentive: incentive.optional(),
  x402: x402Intent.optional(),
  payments: z.looseObject({ x402: x402Intent.optional(), l402: open.optional(), mpp: open.optional() }).optional(),
  extensions: open.optional(),
});

const identity = z.strictObject({
  did: z
    .string()
    .regex(/^did:[a-z]+:.+$/, 'Must be a DID.')
    .optional(),
  public_key: text,
  oatr_issuer_id: z
    .string()
    .regex(/^[a-z0-9][a-z0-9-]*[a-z0-9]$/)
    .optional(),
});

const commitment = z.strictObject({
  type: z.string(),
  constraint: z.string(),
  verifiable: z.boolean().optional(),
  ref: z.url().optional(),
});

const payments = z.looseObject({
  x402: x402Root.optional(),
  l402: z
    .looseObject({ version: text, lightning_address: text, lnurl: text, description: text, recipient: text })
    .optional(),
  mpp: z.looseObject({ stripe_account: text, provider: text, recipient: text }).optional(),
});

/** agent.json 1.0 to 1.4. */
export const manifestSchema = z.strictObject({
  version: z.enum(['1.0', '1.1', '1.2', '1.3', '1.4']),
  origin,
  payout_address: z.string().min(1),
  display_name: characters(0, 100).optional(),
  description: characters(0, 500).optional(),
  identity: identity.optional(),
  intents: z.array(intent).optional(),
  pricing: pricing.optional(),
  bounty: bounty.optional(),
  incentive: incentive.optional(),
  x402: x402Root.extend({ supported: z.boolean() }).optional(),
  payments: payments.optional(),
  commitments: z
    .strictObject({ schema_version: z.literal('1.0'), entries: z.array(commitment), signature: text })
    .optional(),
  extensions: open.optional(),
});

/** The short form of the commerce bridge: `name`, one `pricing` and one `payment`, and no `version`. */
export const shortManifestSchema = manifestSchema.omit({ version: true }).extend({
  name: characters(1, 100),
  origin: z.string().min(1).optional(),
  payout_address: text,
  identity: identity.extend({ publicKey: text }).optional(),
  payment: z.strictObject({ methods: z.array(z.enum(['x402', 'lightning', 'stripe'])), address: text }).optional(),
  intents: z.array(
    intent.extend({
      name: characters(1, 64),
      description: z.string(),
      parameters: open.optional(),
      returns: open.optional(),
      price: price.partial().extend({ currency: text }).optional(),
    }),
  ),
});

export type ShortManifest = z.infer<typeof shortManifestSchema>;
export type Pricing = z.infer<typeof pricing>;

/** Only the short form may leave out an amount or a currency, or use a currency other than USD and USDC. */
export type ManifestPrice = NonNullable<Intent['price']>;

export type Intent = ShortManifest['intents'][number];

/** `version` and `payout_address` are absent only from the short form. */
export type AgentJsonManifest = Omit<Partial<z.infer<typeof manifestSchema>>, 'intents'> & {
  origin: string;
  intents?: Intent[];
  /** 3 with an identity, 2 with an intent, otherwise 1. */
  tier: 1 | 2 | 3;
};
