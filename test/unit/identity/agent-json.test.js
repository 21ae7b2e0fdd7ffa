import { commercePreflightFromManifest } from '../../../shared/commerce/bridge.ts';
import { checkAgentJson, parseAgentJson } from '../../../shared/identity/agent-json.ts';
import { agent, chainOf, manifestWith } from '../../support/delegations.js';

const pathsOf = (problems) => problems.map(({ path }) => path);

test.each([
  [1, { intents: undefined, tier: 3 }],
  [2, {}],
  [3, { identity: { did: 'did:web:shop.example' } }],
])('parses tier %i from text, bytes or an object', (tier, fields) => {
  const manifest = manifestWith({}, fields);
  const text = `\uFEFF${JSON.stringify(manifest)}\r\n`;
  for (const input of [manifest, text, Buffer.from(text)]) expect(parseAgentJson(input)).toEqual({ ...manifest, tier });
});

test('lists every error with its path', () => {
  const manifest = manifestWith(
    { method: undefined, description: 'short', price: { amount: -1, currency: 'EUR' } },
    { version: '2', payout_address: undefined },
  );
  manifest.intents.push(...manifestWith().intents);
  manifest.bounty = { type: 'cpa', rate: 1, currency: 'USDC', splits: { platform: 0.5, 'x-note': 1 } };
  expect(pathsOf(checkAgentJson(manifest).errors)).toEqual([
    'version',
    'payout_address',
    'intents[0].description',
    'intents[0].price.amount',
    'intents[0].price.currency',
    'bounty.splits',
    'intents[0].method',
    'intents[1].name',
  ]);
  expect(() => parseAgentJson(manifest)).toThrow(/^Invalid agent.json. version: .* and 3 more$/);
});

test.each([
  ['not-json', '{'],
  ['not-json', '['.repeat(100) + ']'.repeat(100)],
  ['not-an-object', '[]'],
  ['too-large', ' '.repeat(1_048_577)],
])('refuses text that is %s', (rule, text) => {
  const refusal = { code: 'invalid_manifest', errors: [expect.objectContaining({ rule })] };
  expect(() => parseAgentJson(text)).toThrow(expect.objectContaining(refusal));
});

test('unknown keys and foreign endpoints only warn, and extensions are kept', () => {
  const result = checkAgentJson(manifestWith({ cost: 1, endpoint: '//other.example/buy' }, { 'x-note': 1 }));
  expect(pathsOf(result.warnings)).toEqual(['intents[0].cost', 'intents[0].endpoint']);
  expect(result.manifest['x-note']).toBe(1);
});

describe('the short form', () => {
  const short = {
    name: 'Shop',
    description: 'Sells things.',
    intents: [{ name: 'getQuote', description: 'Quote', endpoint: '/q', parameters: { q: 'string' }, returns: {} }],
    pricing: { model: 'per_unit', amount: 0.25, currency: 'eur', unit: 'pages' },
    payment: { methods: ['x402', 'lightning', 'stripe'], address: '0x1' },
    identity: { did: 'did:web:shop.example', publicKey: agent.hex },
  };
  const preflight = (fields) =>
    commercePreflightFromManifest({ ...short, ...fields }, 'getQuote', chainOf({ currency: 'EUR' }), { quantity: 4 });

  test('is given the real field names, and can be parsed again', () => {
    const manifest = parseAgentJson(short);
    expect(manifest).toMatchObject({
      origin: 'shop.example',
      display_name: 'Shop',
      payout_address: '0x1',
      payments: { x402: {}, l402: {}, mpp: {} },
      identity: { public_key: agent.publicKey },
      intents: [{ price: { amount: 0.25, currency: 'eur', model: 'per_unit', unit_param: 'pages' } }],
      tier: 3,
    });
    expect(parseAgentJson(JSON.stringify(manifest))).toEqual(manifest);
  });

  test('is priced, and an incomplete price is not free', () => {
    expect(preflight({})).toMatchObject({ decision: 'permit', price: { amount: '100', currency: 'EUR' } });
    expect(preflight({ pricing: { model: 'free' } })).toMatchObject({ decision: 'permit', price: null });
    expect(preflight({ pricing: { model: 'per_call', amount: 1 } }).blockedReason).toMatch(/currency/);
    expect(preflight({ pricing: { model: 'per_call', currency: 'EUR' } }).blockedReason).toMatch(/no amount/);
  });
});
