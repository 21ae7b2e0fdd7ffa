import fc from 'fast-check';
import { sha256 } from '../../shared/hash.ts';
import { contentId, EVENT_TYPES, genesisRoot, recordHash } from '../../shared/records/index.ts';

export const CONTEXT = 'a'.repeat(32);

export const keyOf = (name) => sha256(`key:${name}`).toString('base64url');

/** A record for code that trusts its input: the signature is a stand-in. `by` and `tool` are names. */
export function trustedRecord({ type = 'tool_call', by, tool = by, at = 0, parent, context_id = CONTEXT, ...fields }) {
  const record = {
    spec_version: 'atrib/1.0',
    event_type: EVENT_TYPES[type],
    content_id: contentId(`https://${tool}.example`, 'run'),
    creator_key: keyOf(by),
    chain_root: parent ? recordHash(parent) : genesisRoot(context_id),
    context_id,
    timestamp: at,
    ...fields,
  };
  return { signature: recordHash(record).slice(7), ...record };
}

export const revocationBy = (by, context_id = 'f'.repeat(32)) =>
  trustedRecord({ type: 'key_revocation', by, context_id, revoked_key: keyOf(by), revocation_reason: 'compromise' });

/** For `toEqual`: the same keys, and shares equal to nine places. */
export const closeTo = (distribution) =>
  Object.fromEntries(Object.entries(distribution).map(([key, share]) => [key, expect.closeTo(share, 9)]));

const draft = (types) =>
  fc.record({
    type: fc.constantFrom(...types),
    by: fc.constantFrom('alpha', 'beta', 'gamma', 'delta'),
    tool: fc.constantFrom('search', 'reviews', 'sizing'),
    // Few distinct times, unrelated to chain order: ties, skew and calls after the sale are all common.
    at: fc.nat(4),
    context_id: fc.constantFrom(CONTEXT, CONTEXT, CONTEXT, 'b'.repeat(32), 'b'.repeat(32), 'c'.repeat(32)),
    session_token: fc.constantFrom('linked', 'linked', 'linked', 'other'),
    parentBack: fc.constantFrom(0, 1, 1, 1, 2, 3),
  });

/** Small sessions with chains, forks, other contexts, observations, gap nodes and, if asked, revocations. */
export function sessions({ revocations = true } = {}) {
  const types = ['tool_call', 'tool_call', 'tool_call', 'observation', 'observation', 'transaction'];
  const drafts = fc.array(draft(revocations ? [...types, 'key_revocation'] : types), { maxLength: 7 });
  const gap = fc.record({ tool_name: fc.constantFrom('x', 'y'), timestamp: fc.nat(4) });
  return fc
    .tuple(drafts, draft(['transaction']), drafts, fc.array(gap, { maxLength: 2 }))
    .map(([before, sale, after, gaps]) => {
      const records = [];
      for (const { parentBack, ...fields } of [
        ...before,
        { ...sale, context_id: CONTEXT, session_token: 'linked' },
        ...after,
      ]) {
        const revokes = fields.type === 'key_revocation' && {
          revoked_key: keyOf(fields.by),
          revocation_reason: 'retirement',
        };
        records.push(trustedRecord({ ...fields, ...revokes, parent: records[records.length - parentBack] }));
      }
      return {
        context_id: CONTEXT,
        records,
        transaction_id: recordHash(records[before.length]),
        gap_nodes: gaps.map((gap) => ({ ...gap, tool_url: 'https://unsigned.example', context_id: CONTEXT })),
      };
    });
}
