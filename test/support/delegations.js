import { createHash } from 'node:crypto';
import { keyToHex, signAps } from '../../shared/commerce/aps-signing.ts';
import { signerFromSeed } from '../../shared/ed25519.ts';

/** A throw-away party, the same for the same name. It can be passed as the `keys` of a receipt. */
export function party(name) {
  const seed = createHash('sha256').update(`tributary-test-key:${name}`).digest();
  const signer = signerFromSeed(seed);
  return { ...signer, hex: keyToHex(signer.publicKey), privateKey: seed.toString('hex') };
}

export const principal = party('principal');
export const agent = party('agent');
export const subagent = party('subagent');

let issued = 0;

/** One signed delegation, with a budget of its own: 100.00 USD unless `terms` says otherwise. */
export function delegate(from, to, terms = {}) {
  const body = {
    delegationId: `del_${++issued}`,
    delegatedBy: from.hex,
    delegatedTo: to.hex,
    scope: ['commerce:checkout'],
    createdAt: '2020-01-01T00:00:00.000Z',
    expiresAt: '2099-01-01T00:00:00.000Z',
    spendLimit: 10_000,
    maxDepth: 9,
    currentDepth: 0,
    ...terms,
  };
  return signAps(body, from);
}

/** The holder of a chain's nth key: `principal`, `agent`, `subagent`, then others. */
export const partyAt = (index) => [principal, agent, subagent][index] ?? party(`delegate-${index}`);

/** A signed chain with one link for each set of terms. `partyAt(chain.length)` signs its receipts. */
export function chainOf(...terms) {
  return terms.map((each, depth) => delegate(partyAt(depth), partyAt(depth + 1), { currentDepth: depth, ...each }));
}

/** An agent.json manifest with one intent, `buy`, at 25.00 USD unless `intent` says otherwise. */
export function manifestWith(intent = {}, fields = {}) {
  const buy = {
    name: 'buy',
    description: 'Buys one thing.',
    endpoint: '/buy',
    method: 'POST',
    price: { amount: 25, currency: 'USD' },
  };
  return { version: '1.4', origin: 'shop.example', payout_address: '0x0', intents: [{ ...buy, ...intent }], ...fields };
}

/** A valid agent/1 document with one capability, `book`, at 25.00 USD unless `capability` says otherwise. */
export function agentDocumentWith(capability = {}, fields = {}) {
  const book = {
    id: 'book',
    endpoint: 'https://shop.example/book',
    schema: 'https://shop.example/book.json',
    price: { amount: 2500, currency: 'USD' },
  };
  return {
    contract: 'agent/1',
    domain: 'shop.example',
    org: 'org/shop',
    accountable: { name: 'Shop Owner', email: 'owner@shop.example' },
    updated: '2026-01-01',
    capabilities: [{ ...book, ...capability }],
    auth: [{ method: 'none' }],
    payment: [{ method: 'card' }],
    ...fields,
  };
}
