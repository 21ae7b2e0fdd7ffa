import { preflightSchema } from '../../shared/api/preflight.ts';
import { signAps } from '../../shared/commerce/aps-signing.ts';
import { generateCommerceReceiptFromIntent } from '../../shared/index.ts';
import { saleSchema } from '../../shared/sale.ts';
import { agent, agentDocumentWith, chainOf, delegate, manifestWith } from '../support/delegations.js';
import { party, partyAt, principal } from '../support/delegations.js';
import { createIssuer } from '../support/evidence.js';
import { acpCompletion, commerceReceipt, overMcp } from '../support/rail-messages.js';
import { clientOf, spawnService, until, useService } from '../support/service.js';
import { browse } from '../support/shopping.js';

const service = useService();

const addMerchant = (settings) => service.addMerchant({ trusted_principals: [principal.hex], ...settings });
const costing = (amount, currency = 'USD') => manifestWith({ price: { amount, currency } });
const ask = (client, delegation, dollars = 25, more = {}) =>
  client.post('/v1/preflights', { delegation, intent: 'buy', document: costing(dollars), ...more });
const failures = ({ findings }) => findings.filter(({ result }) => result === 'fail').map(({ check }) => check);
const statusOf = async (client, ...call) => (await client.call(...call)).status;
const whenExpired = (merchant, { id }) =>
  until(async () => (await merchant.get(`/v1/preflights/${id}`)).state === 'expired');

async function agentOf(merchant) {
  return clientOf(service.url, (await merchant.post('/v1/tokens', { scope: 'agent' })).token);
}

/** Shows that exactly this many dollars are left. It uses them up. */
async function expectLeft(merchant, chain, dollars) {
  expect(failures(await ask(merchant, chain, dollars + 0.01))).toEqual(['spend_limit']);
  expect((await ask(merchant, chain, dollars)).decision).toBe('permit');
}

const receiptFor = (chain, sessionId, preflightId, dollars = 25) =>
  generateCommerceReceiptFromIntent(costing(dollars), 'buy', chain, partyAt(chain.length), { sessionId, preflightId });

function resigned(receipt, change, signer = agent) {
  const { signature, ...body } = structuredClone(receipt);
  change(body);
  return signAps(body, signer);
}

async function saleFrom(merchant, receipt) {
  await merchant.post('/v1/receipts', { body: receipt });
  return saleSchema.parse(await merchant.sale(receipt.checkout.sessionId));
}

describe('asking', () => {
  test('an agent is permitted an intent and a capability', async () => {
    const merchant = await addMerchant();
    const client = await agentOf(merchant);
    const chain = chainOf({}, {});
    const permit = await ask(client, chain);
    expect(preflightSchema.parse(permit)).toEqual(permit);
    expect(permit).toMatchObject({ decision: 'permit', state: 'reserved', principal: principal.publicKey });
    expect(permit.findings).toContainEqual(expect.objectContaining({ check: 'price_source', result: 'warn' }));
    expect(await client.get(`/v1/preflights/${permit.id}`)).toEqual(permit);

    const booking = { delegation: chain, capability: 'book', document: agentDocumentWith(), quantity: 2 };
    const booked = await client.post('/v1/preflights', booking);
    expect(booked.price).toEqual({ amount: '5000', currency: 'USD', quantity: 2 });
    await expectLeft(merchant, chain, 25);

    const first = await merchant.get('/v1/preflights?decision=permit&limit=2');
    const rest = await merchant.get(`/v1/preflights?decision=permit&cursor=${first.next_cursor}`);
    expect([first.data[1], rest]).toEqual([booked, { data: [permit], next_cursor: null }]);
    const stranger = await addMerchant();
    expect(await statusOf(stranger, 'GET', `/v1/preflights/${permit.id}`)).toBe(404);
    expect((await stranger.get('/v1/preflights')).data).toEqual([]);
    await expectLeft(stranger, chain, 100);
  });

  test('an untrusted, altered, unsigned or revoked chain is denied', async () => {
    const merchant = await addMerchant();
    const chain = chainOf({}, {});
    expect(failures(await ask(await service.addMerchant(), chain))).toEqual(['root_trust']);
    const altered = await ask(merchant, [{ ...chain[0], spendLimit: 1e6 }]);
    expect(altered).toMatchObject({ decision: 'deny', principal: null, chain: [], expires_at: null });
    expect((await ask(merchant, { delegationId: 'a\0', scope: ['commerce:checkout'] })).decision).toBe('deny');

    const { chain: links } = await ask(merchant, chain);
    const revocation = await merchant.post('/v1/revocations', { link_id: links[0].id });
    expect(await merchant.post('/v1/revocations', { link_id: links[0].id })).toEqual(revocation);
    expect(failures(await ask(merchant, chain))).toEqual(['revocation']);
    expect((await ask(await addMerchant(), chain)).decision).toBe('permit');
    expect(await statusOf(merchant, 'POST', '/v1/revocations', { link_id: chain[0].delegationId })).toBe(400);
    expect(await statusOf(await agentOf(merchant), 'POST', '/v1/revocations', { link_id: links[1].id })).toBe(403);
  });

  test.each([
    [{ intent: 'buy', document: { version: '1.4' } }, 'invalid_document'],
    [{ capability: 'book', document: manifestWith() }, 'invalid_document'],
    [{ intent: 'buy' }, 'invalid_request'],
    [{ document: manifestWith() }, 'invalid_request'],
    [{ intent: 'buy', document: manifestWith(), delegation: undefined }, 'invalid_request'],
    [{ intent: 'buy', domain: 'not a domain' }, 'invalid_request'],
  ])('%#: a bad request is refused with its paths', async (fields, code) => {
    const reply = await (await addMerchant()).call('POST', '/v1/preflights', { delegation: chainOf({}), ...fields });
    expect([reply.status, reply.body.code]).toEqual([400, code]);
    expect(reply.body.errors[0].path).toEqual(expect.any(String));
  });
});

describe('budgets', () => {
  test("concurrent preflights and receipts in two processes share the parent's budget exactly", async () => {
    const second = await spawnService({ role: 'api', env: service.env });
    try {
      const merchant = await addMerchant();
      const clients = [merchant, clientOf(second.url, merchant.api_key)];
      const [root] = chainOf({});
      const holders = [1, 2, 3, 4, 5].map((n) => party(`sibling-${n}`));
      const siblings = holders.map((holder) => [root, delegate(agent, holder, { currentDepth: 1 })]);
      const buy = async (n) => {
        const preflight = await ask(clients[n % 2], siblings[n % 5], 7);
        if (preflight.decision !== 'permit' || n % 3 === 0) return preflight;
        const options = { preflightId: preflight.id };
        const body = generateCommerceReceiptFromIntent(costing(7), 'buy', siblings[n % 5], holders[n % 5], options);
        await Promise.all(clients.map((client) => client.post('/v1/receipts', { body })));
        return preflight;
      };
      const answers = await Promise.all(Array.from({ length: 50 }, (_, n) => buy(n)));
      expect(answers.filter(({ decision }) => decision === 'permit')).toHaveLength(14);
      await expectLeft(merchant, [root], 2);
    } finally {
      await second.stop();
    }
  });

  test('an unused reservation expires, and a late receipt is still spent', async () => {
    const merchant = await addMerchant();
    const [unused, late] = [chainOf({}), chainOf({})];
    await ask(merchant, unused, 100, { expires_in: 1 });
    const preflight = await ask(merchant, late, 60, { expires_in: 1 });
    await whenExpired(merchant, preflight);
    await expectLeft(merchant, unused, 100);
    await ask(merchant, late, 50);
    const sale = await saleFrom(merchant, receiptFor(late, 'cs', preflight.id, 60));
    expect(failures(sale)).toEqual(['reservation', 'spend_limit']);
    expect((await ask(merchant, late, 0.01)).decision).toBe('deny');
  });

  test('a budget of invocations counts calls', async () => {
    const merchant = await addMerchant();
    const chain = chainOf({ spendLimit: 3, spendLimitUnit: 'invocations' });
    const { id } = await ask(merchant, chain, 25, { quantity: 2 });
    expect(failures(await saleFrom(merchant, receiptFor(chain, 'cs', id, 50)))).toEqual([]);
    expect([(await ask(merchant, chain)).decision, (await ask(merchant, chain)).decision]).toEqual(['permit', 'deny']);
  });
});

describe('approval', () => {
  const strict = () => chainOf({ humanApprovalThreshold: 5000 });

  test('only a person approves or denies, and only once', async () => {
    const merchant = await addMerchant();
    const [client, chain] = [await agentOf(merchant), strict()];
    const [yes, no] = [await ask(client, chain, 60), await ask(client, chain, 60)];
    expect(yes).toMatchObject({ decision: 'needs_approval', state: 'waiting' });
    for (const verb of ['approve', 'deny']) {
      expect(await statusOf(client, 'POST', `/v1/preflights/${yes.id}/${verb}`)).toBe(403);
      expect(await statusOf(await addMerchant(), 'POST', `/v1/preflights/${yes.id}/${verb}`)).toBe(404);
    }
    const statuses = await Promise.all(
      [1, 2, 3].map(() => statusOf(merchant, 'POST', `/v1/preflights/${yes.id}/approve`)),
    );
    expect(statuses.sort()).toEqual([200, 409, 409]);
    expect(await client.get(`/v1/preflights/${yes.id}`)).toMatchObject({ state: 'reserved', price: yes.price });
    const denied = await merchant.post(`/v1/preflights/${no.id}/deny`, { reason: 'Too dear.' });
    expect([denied.state, denied.reason, failures(denied)]).toEqual([
      'denied',
      'A person denied it: Too dear.',
      ['human_approval'],
    ]);
    await expectLeft(merchant, chain, 40);
  });

  test.each([
    ['spend_limit', (merchant, chain) => ask(merchant, chain, 50)],
    ['revocation', (merchant, _, waiting) => merchant.post('/v1/revocations', { link_id: waiting.chain[0].id })],
    ['root_trust', (merchant) => merchant.patch('/v1/merchant', { trusted_principals: [] })],
  ])('%s is checked again', async (check, meanwhile) => {
    const [merchant, chain] = [await addMerchant(), strict()];
    const waiting = await ask(merchant, chain, 60);
    await meanwhile(merchant, chain, waiting);
    const answer = await merchant.post(`/v1/preflights/${waiting.id}/approve`);
    expect([answer.decision, failures(answer)]).toEqual(['deny', [check]]);
  });
});

describe('receipts', () => {
  test('one confirms its reservation once, and its sale traces to the principal', async () => {
    const [merchant, chain] = [await addMerchant(), chainOf({}, {})];
    const preflight = await ask(merchant, chain, 30);
    // Redaction drops a member of this name, so only the bytes as sent can verify.
    const body = resigned(receiptFor(chain, 'cs', preflight.id), (draft) => (draft.token = 'secret'), partyAt(2));
    const messages = [
      { body },
      overMcp({ body }),
      overMcp({ body }, { structured: false }),
      { body: JSON.stringify(body) },
    ];
    await Promise.all(messages.map((message) => merchant.post('/v1/receipts', message)));
    const sale = await saleFrom(merchant, receiptFor(chain, 'cs', preflight.id));
    expect(sale).toMatchObject({ protocol: 'commerce', amount: '2500', currency: 'USD' });
    expect(sale.delegation).toEqual({
      receipt_id: body.receiptId,
      signer: partyAt(2).publicKey,
      principal: principal.publicKey,
      chain: preflight.chain,
      preflight_id: preflight.id,
    });
    expect(failures(sale)).toEqual([]);
    expect(await merchant.get(`/v1/preflights/${preflight.id}`)).toMatchObject({
      state: 'confirmed',
      receipt_id: body.receiptId,
    });

    const second = await saleFrom(merchant, receiptFor(chain, 'cs_2', preflight.id));
    expect([second.delegation.preflight_id, failures(second)]).toEqual([null, ['reservation']]);
    await expectLeft(merchant, chain, 50);
    await merchant.post('/v1/receipts', acpCompletion({ id: 'cs', total: 9000 }));
    expect(failures(await merchant.sale('cs', ({ amount }) => amount === '9000'))).toEqual(['receipt_amount']);
  });

  test('a bad signature is refused however it is wrapped, and an unverified receipt shows no principal', async () => {
    const [merchant, chain] = [await addMerchant(), chainOf({})];
    const preflight = await ask(merchant, chain);
    const body = resigned(receiptFor(chain, 'cs', preflight.id), () => {}, party('other'));
    for (const message of [{ body }, { body: [body] }, overMcp({ body }), overMcp({ body }, { structured: false })]) {
      const reply = await merchant.call('POST', '/v1/receipts', message);
      expect([reply.status, reply.body.code]).toEqual([400, 'receipt_signature_invalid']);
    }
    await merchant.webhook(body);
    await merchant.post('/v1/receipts', commerceReceipt({ id: 'unsigned' }));
    for (const key of ['cs', 'unsigned']) {
      const findings = [{ check: 'receipt_signature', result: 'warn' }];
      expect(await merchant.sale(key)).toMatchObject({ delegation: null, findings });
    }
    expect((await merchant.get(`/v1/preflights/${preflight.id}`)).state).toBe('reserved');
  });

  test('one for too much, or with no preflight, is spent and flagged', async () => {
    const [merchant, chain] = [await addMerchant(), chainOf({})];
    const { id } = await ask(merchant, chain);
    expect(failures(await saleFrom(merchant, receiptFor(chain, 'more', id, 40)))).toEqual(['reservation_amount']);
    const unasked = await saleFrom(merchant, receiptFor(chain, 'unasked'));
    expect([unasked.delegation.principal, failures(unasked)]).toEqual([principal.publicKey, ['reservation']]);
    await expectLeft(merchant, chain, 35);
  });

  test('one in another currency keeps what was reserved', async () => {
    const [merchant, chain] = [await addMerchant(), chainOf({})];
    const { id } = await ask(merchant, chain);
    const inYen = ({ action, checkout }) => (action.spend.currency = checkout.totalCurrency = 'jpy');
    const sale = await saleFrom(merchant, resigned(receiptFor(chain, 'cs', id, 1), inYen));
    expect(failures(sale)).toEqual(['reservation_amount', 'spend_currency']);
    await expectLeft(merchant, chain, 75);
  });

  test("a stranger's receipt can claim neither the principal nor the reservation", async () => {
    const [merchant, chain, stranger] = [await addMerchant(), chainOf({}), party('stranger')];
    const { id } = await ask(merchant, chain);
    const claim = (draft) =>
      Object.assign(draft, { agentId: stranger.hex, delegationChain: [principal.hex, stranger.hex] });
    const sale = await saleFrom(merchant, resigned(receiptFor(chain, 'cs', id), claim, stranger));
    expect(sale.delegation).toMatchObject({
      signer: stranger.publicKey,
      principal: null,
      chain: [],
      preflight_id: null,
    });
    expect(failures(sale)).toEqual(['reservation', 'root_trust']);
    await expectLeft(merchant, chain, 75);
  });
});

test('findings from attestation, policy, evidence and preflight carry their layer, and trust ones an engine', async () => {
  const issuer = createIssuer();
  const [merchant, chain] = [await addMerchant({ evidence: issuer.trust }), chainOf({})];
  const preflights = [await ask(merchant, chain, 100), await ask(merchant, chain)];
  const { context_id } = await browse(merchant);
  await merchant.post('/v1/receipts', { body: receiptFor(chain, 'cs', preflights[0].id, 100) });
  const evidence = issuer.autonomous({ orderId: 'cs', amount: 10000 });
  await merchant.post('/v1/receipts', { context_id, ...acpCompletion({ id: 'cs' }), evidence });
  const sale = await merchant.sale(
    'cs',
    (now) => now.state === 'settled' && now.evidence?.status === 'passed' && now.delegation,
  );

  const checksIn = ({ findings }) => findings.map(({ check }) => check);
  expect(checksIn(sale)).toEqual(
    expect.arrayContaining(['cross_attestation', 'default_policy', 'evidence_authenticated', 'reservation']),
  );
  for (const preflight of preflights) {
    const always = ['scope_membership', 'chain_validity', 'spend_limit', 'floor_compliance', 'root_trust'];
    expect(checksIn(preflight)).toEqual(expect.arrayContaining(always));
  }
  const kinds = [sale, ...preflights].flatMap(({ findings }) =>
    findings.map(({ layer, engine }) => `${layer} ${engine}`),
  );
  expect(new Set(kinds)).toEqual(new Set(['structural undefined', 'trust tributary']));
});
