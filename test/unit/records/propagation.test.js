import { hashRef } from '../../../shared/hash.ts';
import { formatToken, parseToken, readPropagation } from '../../../shared/records/index.ts';
import { testContext, testSigner } from '../../support/records.js';

const creator_key = testSigner('search').publicKey;
const token = (name) => formatToken({ record_hash: hashRef(name), creator_key });
const context_id = testContext('trip');

test('a token reads back, and a malformed one is no token', () => {
  expect(parseToken(token('a'))).toEqual({ record_hash: hashRef('a'), creator_key });
  expect(['', token('a').slice(1), `${token('a')}=`].map(parseToken)).toEqual([undefined, undefined, undefined]);
});

test('reads each header, among the entries of other vendors', () => {
  const headers = {
    'x-atrib-context': ` ${context_id.toUpperCase()} `,
    tracestate: `notatrib=${token('b')}, atrib=${token('a')},vendor=1`,
    baggage: ['user=1', `atrib-session = abc_-1;ttl=5, atrib-policy=${encodeURIComponent(hashRef('policy'))}`],
  };
  expect(readPropagation(headers)).toEqual({
    context_id,
    record_hash: hashRef('a'),
    session_token: 'abc_-1',
    policy_record_id: hashRef('policy'),
  });
});

test('_meta comes before tracestate, and tracestate before X-atrib-Chain', () => {
  const headers = { tracestate: `atrib=${token('state')}`, 'x-atrib-chain': token('chain') };
  expect(readPropagation(headers, { atrib: token('meta') }).record_hash).toBe(hashRef('meta'));
  expect(readPropagation(headers, { atrib: 7 }).record_hash).toBe(hashRef('state'));
  expect(readPropagation({ ...headers, tracestate: 'atrib=broken' }).record_hash).toBe(hashRef('chain'));
  expect(readPropagation({}, { 'X-atrib-Context': context_id })).toEqual({ context_id });
});

test('traceparent and malformed values give nothing', () => {
  const headers = {
    traceparent: `00-${context_id}-00f067aa0ba902b7-01`,
    'x-atrib-context': 'x',
    baggage: 'atrib-policy',
  };
  expect(readPropagation(headers, 'not an object')).toStrictEqual({});
});
