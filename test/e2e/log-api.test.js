import { createHash, createPublicKey, verify } from 'node:crypto';
import { verifyConsistency } from '../../shared/log/index.ts';
import { recordHash } from '../../shared/records/index.ts';
import { toolCall } from '../support/records.js';
import { ADMIN_TOKEN, clientOf, useService } from '../support/service.js';
import { browse, newContext } from '../support/shopping.js';

const service = useService();

const sha256 = (...parts) => createHash('sha256').update(Buffer.concat(parts)).digest();
const pieces = (bytes, length) =>
  Array.from({ length: bytes.length / length }, (_, n) => bytes.subarray(n * length, (n + 1) * length));

/** RFC 6962 §2.1. */
function rootOf(hashes) {
  if (hashes.length <= 1) return hashes[0] ?? sha256();
  const split = 2 ** Math.ceil(Math.log2(hashes.length) - 1);
  return sha256(Buffer.of(1), rootOf(hashes.slice(0, split)), rootOf(hashes.slice(split)));
}

/** Knows the log's public key and its public URLs, and uses none of the product's code. */
async function monitorOf(base) {
  const { origin, public_key } = await clientOf(base).get('/pubkey');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: public_key } });

  async function tile(level, index, width, headers) {
    const name = `${level}/${String(index).padStart(3, '0')}${width < 256 ? `.p/${width}` : ''}`;
    const response = await fetch(`${base}/tile/${name}`, { headers });
    expect([name, response.status]).toEqual([name, 200]);
    return Buffer.from(await response.arrayBuffer());
  }

  return {
    async checkpoint(query = '') {
      const [body, line] = (await clientOf(base).get(`/checkpoint${query}`)).split('\n\n');
      const signature = Buffer.from(line.split(' ')[2], 'base64').subarray(4);
      expect(verify(null, Buffer.from(`${body}\n`), key, signature)).toBe(true);
      const [name, size, root] = body.split('\n');
      expect(name).toBe(origin);
      return { size: Number(size), root: Buffer.from(root, 'base64') };
    },
    async level(level, count, headers) {
      const tiles = [];
      for (let index = 0; index * 256 < count; index++) {
        tiles.push(await tile(level, index, Math.min(256, count - index * 256), headers));
      }
      return Buffer.concat(tiles);
    },
  };
}

test('a monitor sees from tiles alone that the log only grows, across tile boundaries', async () => {
  const merchant = await service.addMerchant();
  const monitor = await monitorOf(`${service.url}/v1`);
  const seen = [await monitor.checkpoint()];
  let leaves = [];
  for (const size of [1, 255, 256, 257, 512, 530]) {
    const calls = Array.from({ length: size - seen.at(-1).size }, () => toolCall('a', { context_id: newContext() }));
    while (calls.length > 0) await Promise.all(calls.splice(0, 32).map((call) => merchant.submit(call)));
    const latest = await monitor.checkpoint();
    expect(latest.size).toBe(size);
    seen.push(latest);

    leaves = pieces(await monitor.level(0, size), 32);
    const subtrees = pieces(await monitor.level(1, Math.floor(size / 256)), 32);
    subtrees.forEach((hash, n) => expect(hash).toEqual(rootOf(leaves.slice(n * 256, (n + 1) * 256))));
    for (const older of seen) {
      expect(rootOf(leaves.slice(0, older.size))).toEqual(older.root);
      const { proof } = await clientOf(service.url).get(`/v1/consistency?from=${older.size}`);
      expect(verifyConsistency(older, latest, proof)).toBe(true);
    }
  }
  for (const older of seen) expect(await monitor.checkpoint(`?tree_size=${older.size}`)).toEqual(older);
  expect(await monitor.level(0, 255)).toEqual(Buffer.concat(leaves.slice(0, 255)));

  const entries = pieces(await monitor.level('entries', 530, { authorization: `Bearer ${ADMIN_TOKEN}` }), 92);
  expect(entries.every((entry) => entry.readUInt16BE() === 90)).toBe(true);
  expect(entries.map((entry) => sha256(Buffer.of(0), entry.subarray(2)))).toEqual(leaves);
});

test('the same log is served beside a log URL, under the key that signed its proofs', async () => {
  const merchant = await service.addMerchant();
  const [proof] = await merchant.submit(toolCall('search', { context_id: newContext() }));
  const beside = clientOf(merchant.log_url.replace(/\/entries$/, ''));
  for (const path of ['/checkpoint', '/pubkey', '/log-pubkey', '/consistency?from=1', '/tile/0/000.p/1']) {
    expect(await beside.get(path)).toEqual(await clientOf(service.url).get(`/v1${path}`));
  }
  expect(await beside.get('/checkpoint')).toBe(proof.checkpoint);
  const { origin, public_key, key_id } = await beside.get('/pubkey');
  const typed = Buffer.concat([Buffer.of(1), Buffer.from(public_key, 'base64url')]);
  expect(key_id).toBe(sha256(Buffer.from(`${origin}\n`), typed).toString('hex', 0, 4));
  expect(await beside.get('/log-pubkey')).toBe(`${origin}+${key_id}+${typed.toString('base64')}`);
});

test('entries are for the operator, and a lookup for a merchant that received the record', async () => {
  const [merchant, other] = [await service.addMerchant(), await service.addMerchant()];
  const [record] = (await browse(merchant, ['search'])).records;
  const hex = recordHash(record).slice('sha256:'.length);
  const status = async (client, path) => (await client.call('GET', path)).status;
  const beside = clientOf(merchant.log_url.replace(/\/v1\/entries$/, ''));
  const logToken = /\/log\/(\w+)/.exec(merchant.log_url)[1];

  for (const path of ['/v1/tile/entries/000.p/1', '/v1/tile/entries%2F000.p/1']) {
    expect([401, 403]).toContain(await status(clientOf(service.url), path));
    expect(await status(merchant, path)).toBe(403);
    expect(await status(beside, path)).toBe(403);
  }

  const entry = await merchant.get(`/v1/lookup/${hex}`);
  expect(entry).toMatchObject({
    record_hash: recordHash(record),
    context_id: record.context_id,
    timestamp_ms: record.timestamp,
    event_type_byte: 1,
  });
  expect(await clientOf(merchant.graph_url).get(`/lookup/sha256:${hex}`)).toEqual(entry);
  expect(await status(other, `/v1/lookup/${hex}`)).toBe(404);
  expect(await status(clientOf(other.graph_url), `/lookup/${hex}`)).toBe(404);
  expect(await status(beside, `/v1/lookup/${hex}`)).toBe(404);
  expect(await status(clientOf(service.url, logToken), `/v1/lookup/${hex}`)).toBe(403);
  expect(await status(clientOf(service.url), `/graph/${logToken}/v1/lookup/${hex}`)).toBe(403);
  await other.submit(record);
  expect(await other.get(`/v1/lookup/${hex}`)).toEqual(entry);
});

test.each([
  ['/v1/tile/0/999', 404, /has not reached/],
  ['/v1/tile/63/x999/x999/x999/x999/999', 404, /has not reached/],
  ['/v1/tile/0/0', 400, /^path/],
  ['/v1/tile/0/000.p/256', 400, /^path/],
  ['/v1/checkpoint?tree_size=999999', 400, /^tree_size: must be at most/],
  ['/v1/checkpoint?tree_size=1.5', 400, /^tree_size: must be a whole/],
  ['/v1/consistency', 400, /^from/],
  ['/v1/consistency?from=1&to=0', 400, /^from: must be at most 0/],
  ['/v1/consistency?from=0&to=999999', 400, /^to: must be at most/],
  ['/v1/lookup/abc', 400, /^hash/],
  ['/log/unknown/v1/checkpoint', 401, /unknown/],
])('%s is refused', async (path, status, detail) => {
  const { body } = await (await service.addMerchant()).call('GET', path);
  expect(body).toMatchObject({ status, detail: expect.stringMatching(detail) });
});
