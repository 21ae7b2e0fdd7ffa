import fc from 'fast-check';
import { signerFromSeed, verifySignature } from '../../../shared/ed25519.ts';
import { hashRef } from '../../../shared/hash.ts';
import { jcs } from '../../../shared/json.ts';
import { encodeEntry, leafHash } from '../../../shared/log/index.ts';
import {
  contentId,
  EVENT_TYPES,
  gapNodeId,
  gapNodeSchema,
  prepareRecord,
  recordHash,
  signRecord,
  transactionBytes,
  verifyRecord,
} from '../../../shared/records/index.ts';
import { START_MS, testContext, toolCall, transaction } from '../../support/records.js';

const call = toolCall('search');
const sale = transaction('agent');
const HASH = hashRef('anything');
const nested = (levels) => (levels === 0 ? 1 : [nested(levels - 1)]);

test("gives the core specification's known answer (Appendix A)", () => {
  const record = signRecord(
    {
      event_type: EVENT_TYPES.tool_call,
      context_id: 'a'.repeat(32),
      timestamp: 1_700_000_000_000,
      content_id: 'sha256:0a3666a0710c08aa6d0de92ce72beeb5b93124cce1bf3701c9d6cdeb543cb73e',
    },
    signerFromSeed(Buffer.alloc(32, 1)),
  );
  const { hash } = prepareRecord(record, START_MS);
  expect(hash).toBe('sha256:ea6fb413c524ab5767520516ffb8ae38a74391f7892177e0236f5f2de523b9c1');
  expect(leafHash(encodeEntry(record, hash)).toString('base64')).toBe('QkwgK0bCRoqaYpWMhBw4iEtTRUNBzQwyYpbdLNwxA38=');
});

test('the one-pass canonical forms equal JCS, whatever fields a record adds', () => {
  const names = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom('__proto__', 'constructor', 'toJSON', '10', '9', 'signatures', 'a\0'),
  );
  const scalar = fc.oneof(fc.string({ unit: 'binary' }), fc.double({ min: -1e15, max: 1e15, noNaN: true }));
  const values = fc.oneof(scalar, fc.constant(null), fc.boolean(), fc.array(fc.dictionary(names, scalar)));
  const extras = fc.array(fc.tuple(names, values)).map(Object.fromEntries);
  fc.assert(
    fc.property(extras, fc.boolean(), (fields, isSale) => {
      const record = JSON.parse(JSON.stringify(isSale ? transaction('agent', fields) : toolCall('search', fields)));
      const prepared = prepareRecord(record, START_MS);
      expect(prepared.canonical).toBe(jcs(record));
      expect(prepared.hash).toBe(recordHash(record));
      expect(verifySignature(prepared.signature, prepared.signedBytes, prepared.publicKey)).toBe(true);
    }),
    { seed: 8785, numRuns: 100 },
  );
});

test.each([
  ['a list', [], 'A record must be a JSON object'],
  ['an uppercase context', { ...call, context_id: 'A'.repeat(32) }, 'context_id must'],
  ['a short key', { ...call, creator_key: 'abc' }, 'creator_key must'],
  ['a bare content hash', { ...call, content_id: HASH.slice(7) }, 'content_id must'],
  ['no chain root', { ...call, chain_root: undefined }, 'chain_root must'],
  ['a time as text', { ...call, timestamp: '1' }, 'timestamp must'],
  ['a fractional time', { ...call, timestamp: 1.5 }, 'timestamp must'],
  ['a negative time', { ...call, timestamp: -1 }, 'timestamp must'],
  ['a type with a fragment', { ...call, event_type: 'https://a.example/t#x' }, 'event_type must'],
  ['a type without a host', { ...call, event_type: 'https:///t' }, 'event_type must'],
  ['a long type', { ...call, event_type: `urn:${'é'.repeat(127)}` }, 'event_type must'],
  ['no signature', { ...call, signature: '' }, 'signature must'],
  ['no signature and no signer', { ...sale, signers: [] }, 'signature must'],
  ['signers on a call', { ...call, signers: sale.signers }, 'signers is allowed only on a transaction'],
  ['a null signer', { ...sale, signers: [null] }, 'signers must be a list'],
  ['17 signers', { ...sale, signers: Array(17).fill(sale.signers[0]) }, 'signers may have at most 16'],
  ['a null session token', { ...call, session_token: null }, 'session_token must'],
  ['a NUL in a tool name', { ...call, tool_name: 'a\0' }, 'tool_name must'],
  ['a bad reference', { ...call, informed_by: ['x'] }, 'informed_by must'],
  ['annotates on a call', { ...call, annotates: HASH }, 'annotates is required when'],
  ['a revision of nothing', { ...call, event_type: EVENT_TYPES.revision }, 'revises is required when'],
  ['an unknown granularity', { ...call, timestamp_granularity: 'constructor' }, 'timestamp_granularity must'],
  ['a finer time than stated', { ...call, timestamp: 1500, timestamp_granularity: 's' }, 'must be a multiple'],
  ['a lone surrogate', { ...call, note: { text: '\ud83d' } }, 'note holds a lone surrogate'],
  ['a lone surrogate in a name', { ...call, '\ud83d': 1 }, '\ufffd holds a lone surrogate'],
  ['an unsafe number', { ...call, ids: [2 ** 53] }, 'ids holds a number beyond'],
  ['an overflowed number', { ...call, size: JSON.parse('1e999') }, 'size holds a number beyond'],
  ['deep nesting', { ...call, extra: nested(32) }, 'extra nests deeper than the limit of 32'],
])('refuses %s, naming the field', (_name, value, message) => {
  expect(() => prepareRecord(value, START_MS)).toThrow(
    expect.objectContaining({ code: 'invalid_record', message: expect.stringContaining(message) }),
  );
  expect(verifyRecord(value).valid).toBe(false);
});

test.each([
  { event_type: 'urn:example:event' },
  { event_type: EVENT_TYPES.annotation, annotates: HASH },
  { timestamp_granularity: 'd', informed_by: [HASH], extra: nested(31) },
])('accepts %j', (fields) => expect(verifyRecord(toolCall('search', fields)).valid).toBe(true));

test('a respelled signature cannot log the same call under a second hash', () => {
  const signature = call.signature.slice(0, -1) + String.fromCharCode(call.signature.charCodeAt(85) + 1);
  expect(Buffer.from(signature, 'base64url')).toEqual(Buffer.from(call.signature, 'base64url'));
  expect(() => prepareRecord({ ...call, signature }, START_MS)).toThrow(/^signature must/);
});

test('a log allows a clock 10 minutes ahead, and a verifier 5', () => {
  expect(prepareRecord(call, START_MS - 600_000).record).toBe(call);
  expect(() => prepareRecord(call, START_MS - 600_001)).toThrow(/^timestamp is more than 10 minutes/);
  expect(verifyRecord(call, { now: START_MS - 300_000 }).valid).toBe(true);
  expect(verifyRecord(call, { now: START_MS - 300_001 })).toMatchObject({ valid: false, signature_ok: true });
});

test('a transaction is checked by its signers, with or without the empty signature', () => {
  const { signature, ...bare } = sale;
  expect(prepareRecord(bare, START_MS).signedBytes).toEqual(transactionBytes(sale));
  expect(verifyRecord(bare).valid).toBe(true);
  expect(verifyRecord({ ...bare, timestamp: 1 })).toMatchObject({
    valid: false,
    reason: 'signature does not verify under creator_key.',
  });
});

test.each([
  ['HTTPS://Tools.Example:443/MCP/?a=1#b', 'https://tools.example/MCP'],
  ['http://tools.example:8080/', 'http://tools.example:8080'],
  ['Not A URL', 'not a url'],
])('content id reads %s as %s', (url, normal) => expect(contentId(url, 'Find')).toBe(hashRef(`${normal}:Find`)));

test('repeated calls to a tool that does not sign share a gap node id', () => {
  const context_id = testContext('gap');
  const gap = {
    type: 'gap_node',
    tool_url: 'https://a.example',
    tool_name: 't',
    context_id,
    timestamp: 1,
    signed: false,
  };
  expect(gapNodeSchema.parse(gap)).toEqual(gap);
  expect(gapNodeId({ ...gap, timestamp: 2 })).toBe(
    hashRef(`https://a.example:t:${context_id}`).replace('sha256', 'gap'),
  );
  expect(gapNodeSchema.safeParse({ ...gap, tool_name: '\0' }).success).toBe(false);
});
