import { createDid } from '../../shared/identity/index.ts';
import { verifyRecord } from '../../shared/records/index.ts';
import { agentOf } from '../support/policies.js';
import { acpCompletion } from '../support/rail-messages.js';
import { testSigner, transaction } from '../support/records.js';
import { useService } from '../support/service.js';
import { balancesOf, browse, keyOf, shop, total } from '../support/shopping.js';

const service = useService();

async function setUp(settings) {
  const merchant = await service.addMerchant({ trusted_keys: [keyOf('agent')], ...settings });
  const agent = await agentOf(service, merchant);
  async function sign(id, name, creator_key = keyOf(name)) {
    const { signing_bytes } = await agent.get(`/v1/sales/${id}/transaction`);
    const signature = testSigner(name).sign(Buffer.from(signing_bytes, 'base64url')).toString('base64url');
    return agent.call('POST', `/v1/sales/${id}/signatures`, { creator_key, signature });
  }
  return { merchant, agent, sign };
}

const versionsIn = async (context_id) =>
  (
    await service.sql(
      `select body from records where context_id = '${context_id}' and checkout_id is not null order by log_index`,
    )
  ).map(({ body }) => JSON.parse(body));

test('an agent moves a sale to two signers, and sees no money', async () => {
  const { merchant, agent, sign } = await setUp();
  const { id, context_id, sale } = await shop(merchant);
  const before = await agent.get(`/v1/sales/${id}/transaction`);
  expect(Object.keys(before)).toEqual(['transaction_id', 'record', 'signing_bytes', 'cross_attestation']);
  expect(before.cross_attestation).toMatchObject({ signers_valid: 1, missing: true });

  const { status, body } = await sign(id, 'agent', createDid(keyOf('agent')));
  const after = await merchant.sale(id);
  expect(after.cross_attestation).toMatchObject({ signers_valid: 2, signers_trusted: 2, sybil_suspected: false });
  expect([status, body]).toEqual([
    200,
    { transaction_id: before.transaction_id, cross_attestation: after.cross_attestation },
  ]);
  expect(after.settlement).toEqual(sale.settlement);

  expect((await sign(id, 'agent')).body).toEqual(body);
  const versions = await versionsIn(context_id);
  expect(versions.map((record) => verifyRecord(record).cross_attestation.signers_valid)).toEqual([1, 2]);
});

test('money waits for a trusted signer, whom strangers cannot crowd out', async () => {
  const { merchant, sign } = await setUp({ require_cross_attestation: true });
  const { id, context_id } = await shop(merchant, { wanted: 'recommended' });
  const replies = await Promise.all(Array.from({ length: 20 }, (_, n) => sign(id, `stranger ${n}`)));
  expect(replies.filter(({ status }) => status === 200)).toHaveLength(8);
  expect(replies.filter(({ body }) => body.code === 'too_many_signers')).toHaveLength(12);
  expect(await versionsIn(context_id)).toHaveLength(9);
  expect(await merchant.sale(id)).toMatchObject({
    waiting_for: ['cross_attestation'],
    cross_attestation: { signers_valid: 9, signers_trusted: 1, sybil_suspected: true },
  });
  expect(await balancesOf(merchant)).toEqual({});

  expect((await sign(id, 'agent')).body.cross_attestation).toMatchObject({
    signers_trusted: 2,
    sybil_suspected: false,
  });
  expect((await merchant.sale(id)).state).toBe('settled');
  expect(total((await merchant.get('/v1/balances')).data)).toBe(1000n);
});

test('an adopted transaction that is full of signers still takes a trusted one', async () => {
  const { merchant, sign } = await setUp({ trusted_keys: [keyOf('agent'), keyOf('platform')] });
  const { context_id, records } = await browse(merchant);
  const cosigners = Array.from({ length: 15 }, (_, n) => `stranger ${n}`);
  await merchant.submit(transaction('platform', { parent: records.at(-1), cosigners }));
  await merchant.post('/v1/receipts', { context_id, ...acpCompletion({ id: 'cs_full' }) });
  expect((await merchant.sale('cs_full', 'settled')).cross_attestation.signers_valid).toBe(16);
  expect((await sign('cs_full', 'agent')).body.cross_attestation).toMatchObject({ signers_trusted: 2 });
});

test('each refusal names its cause', async () => {
  const { merchant, agent, sign } = await setUp();
  await merchant.post('/v1/receipts', acpCompletion({ id: 'cs_early' }));
  await merchant.sale('cs_early', 'waiting');
  expect(await agent.call('GET', '/v1/sales/cs_early/transaction')).toMatchObject({
    status: 409,
    body: { code: 'no_transaction' },
  });

  const { id, context_id } = await shop(merchant);
  expect((await sign(id, 'stranger', keyOf('agent'))).body.code).toBe('invalid_signature');
  expect((await sign(id, 'agent', 'nonsense')).body.errors[0].path).toBe('creator_key');
  expect(await versionsIn(context_id)).toHaveLength(1);
  expect((await (await setUp()).agent.call('GET', `/v1/sales/${id}/transaction`)).status).toBe(404);
});
