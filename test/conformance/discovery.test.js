import { checkAgentDocument } from '../../shared/identity/agent-check.ts';
import { checkAgentJson, parseAgentJson } from '../../shared/identity/agent-json.ts';
import { reportAgentCheck } from '../../shared/identity/agent-report.ts';
import { commercePreflightFromManifest } from '../../shared/commerce/bridge.ts';
import { chainOf } from '../support/delegations.js';
import { describeVectors, readVector, readVectors } from '../support/vectors.js';

describeVectors('agent/1', () => {
  test.each(readVectors('agent-1/documents'))('%s', (name, document) => {
    const { valid, errors } = checkAgentDocument(document);
    expect([...new Set(errors.map(({ rule }) => rule))]).toEqual(name.endsWith('-valid') ? [] : [name]);
    expect(valid).toBe(name.endsWith('-valid'));
  });

  test('the quick start', () => {
    const report = (name) => {
      const document = readVector(`agent-1/documents/${name}.json`);
      return reportAgentCheck(document, checkAgentDocument(document));
    };
    expect(report('minimal-valid')).toEqual({ lines: ['example.com — 1 capability · 0 problem(s)'], exitCode: 0 });
    expect(report('department-capability').lines[1]).toContain('[department-capability]');
    expect(report('department-capability').exitCode).toBe(1);
  });
});

describeVectors('agent.json', () => {
  const TIERS = { 'tier1-minimal': 1, 'tier3-authenticated': 3, 'v14-consolidated-trust': 3 };

  test.each(readVectors('agent-json/examples'))('%s', (name, example) => {
    expect(parseAgentJson(JSON.stringify(example))).toEqual({ ...example, tier: TIERS[name] ?? 2 });
    expect(checkAgentJson(example).warnings.filter(({ rule }) => rule === 'unknown-key')).toEqual([]);
  });

  test.each([
    ['paid-saas-api', 'analyze_document', {}, '50', 'USD'],
    ['paid-saas-api', 'batch_analyze', { parameters: { document_urls: ['a', 'b', 'c'] } }, '120', 'USD'],
    ['payments-solana', 'get_token_price', {}, '1000', 'USDC'],
    ['payments-solana', 'get_token_price', { ticket: true }, '500', 'USDC'],
    ['payments-stellar', undefined, {}, '1000', 'USDC'],
    ['payments-aptos', undefined, {}, '5000', 'USDC'],
    ['x402-micropayments', 'generate_images', {}, '100000', 'USDC'],
    ['x402-micropayments', 'generate_images', { parameters: { count: 3 }, network: 'ethereum' }, '360000', 'USDC'],
    ['payments-multiprotocol', 'analyze_document', { network: 'eip155:1', ticket: true }, '450000', 'USDC'],
  ])('the price in %s of %s with %j', (name, intent, options, amount, currency) => {
    const manifest = readVector(`agent-json/examples/${name}.json`);
    const chain = chainOf({ currency, spendLimit: Number(amount) });
    const result = commercePreflightFromManifest(manifest, intent ?? manifest.intents[0].name, chain, options);
    expect(result).toMatchObject({ decision: 'permit', price: { amount, currency } });
  });
});
