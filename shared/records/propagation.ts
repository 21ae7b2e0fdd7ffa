import { canonicalKey } from '../ed25519.ts';
import { HASH_REF, hashRefBytes, toHashRef } from '../hash.ts';
import { isObject } from '../json.ts';
import { CONTEXT_ID } from './record.ts';

/** Names the record that the next one chains to (core §1.5). */
interface Token {
  readonly record_hash: string;
  readonly creator_key: string;
}

interface Propagation {
  readonly context_id?: string;
  readonly record_hash?: string;
  readonly session_token?: string;
  readonly policy_record_id?: string;
}

const TOKEN = /^[\w-]{43}\.[\w-]{43}$/;
const SESSION_TOKEN = /^[\w-]{1,256}$/;

/** Undefined for a malformed token, which the specification treats as no token. */
export function parseToken(token: string): Token | undefined {
  if (!TOKEN.test(token)) return undefined;
  return {
    record_hash: toHashRef(Buffer.from(token.slice(0, 43), 'base64url')),
    creator_key: canonicalKey(token.slice(44)),
  };
}

export const formatToken = ({ record_hash, creator_key }: Token): string =>
  `${hashRefBytes(record_hash).toString('base64url')}.${creator_key}`;

/** A member's value in a W3C `tracestate` or `baggage` list, without its properties. */
function listMember(list: string, name: string): string {
  for (const member of list.split(',')) {
    const [key, value] = member.split(/[=;]/, 2);
    if (key?.trim() === name && value !== undefined) return value.trim();
  }
  return '';
}

/**
 * Reads atrib's context from HTTP headers (names in lowercase) and from an MCP `_meta` object, which comes first.
 * A malformed value counts as absent. `traceparent` is not read: any traced shop sends one with an unrelated id.
 */
export function readPropagation(headers: Readonly<Record<string, unknown>>, meta?: unknown): Propagation {
  const metaFields = new Map(
    Object.entries(isObject(meta) ? meta : {}).map(([key, value]) => [key.toLowerCase(), value]),
  );
  const texts = (...values: unknown[]) =>
    values.flat().flatMap((value) => (typeof value === 'string' ? value.trim() : []));
  const field = (name: string) => texts(metaFields.get(name), headers[name]);
  const member = (list: string, name: string) => field(list).map((value) => listMember(value, name));

  const context_id = field('x-atrib-context')
    .map((id) => id.toLowerCase())
    .find((id) => CONTEXT_ID.test(id));
  const token = [...texts(metaFields.get('atrib')), ...member('tracestate', 'atrib'), ...field('x-atrib-chain')]
    .map(parseToken)
    .find((parsed) => parsed !== undefined);
  const session_token = member('baggage', 'atrib-session').find((value) => SESSION_TOKEN.test(value));
  const policy_record_id = member('baggage', 'atrib-policy')
    // Baggage writers percent-encode the colon, though they need not.
    .map((id) => id.replace(/%3A/i, ':'))
    .find((id) => HASH_REF.test(id));

  return {
    ...(context_id && { context_id }),
    ...(token && { record_hash: token.record_hash }),
    ...(session_token && { session_token }),
    ...(policy_record_id && { policy_record_id }),
  };
}
