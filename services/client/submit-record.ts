import type { Signer } from '../../shared/ed25519.ts';
import { TributaryError } from '../../shared/errors.ts';
import { openCheckpoint } from '../../shared/log/checkpoint.ts';
import { encodeEntry } from '../../shared/log/entry.ts';
import { leafHash } from '../../shared/log/hashing.ts';
import { verifyInclusion } from '../../shared/log/verify.ts';
import { formatToken, parseToken } from '../../shared/records/propagation.ts';
import { contentId, EVENT_TYPES, recordHash, signRecord, type AtribRecord } from '../../shared/records/record.ts';
import { jsonOf, send, type SendOptions } from './send.ts';

export interface RecorderOptions extends SendOptions {
  /** A merchant's `log_url`. */
  readonly logUrl: string;
  /** The log's public key. Unless it is pinned here, the log is asked for it once. */
  readonly logKey?: string;
  readonly signer: Signer;
  /** The tool server's own URL, which with a tool's name makes its `content_id`. */
  readonly serverUrl: string;
}

export interface ToolCall {
  readonly tool_name: string;
  readonly context_id: string;
  /** The token that came with the request. Without one, or with a malformed one, the call starts a chain. */
  readonly token?: string;
  /** Milliseconds. Now, unless given. */
  readonly timestamp?: number;
  /** More fields to sign, such as `session_token` or `args_hash`. */
  readonly fields?: Readonly<Record<string, unknown>>;
}

export interface Proof {
  readonly log_index: number;
  readonly checkpoint: string;
  readonly inclusion_proof: string[];
  readonly leaf_hash: string;
}

export interface Submitted {
  readonly record: AtribRecord;
  readonly hash: string;
  /** Checked: it puts this record under a checkpoint that the log's key signed. */
  readonly proof: Proof;
  /** For the response's `_meta.atrib`, so that the next call chains to this one. */
  readonly token: string;
}

export interface Recorder {
  /** Signs a tool call and submits it. */
  record(call: ToolCall): Promise<Submitted>;
  /** Submits a record that is already signed. A repeat is harmless. */
  submit(record: AtribRecord): Promise<Submitted>;
}

/** For a tool: signs its calls and logs them. */
export function createRecorder(options: RecorderOptions): Recorder {
  const { logUrl, signer, serverUrl } = options;
  let { logKey } = options;

  async function submit(record: AtribRecord): Promise<Submitted> {
    if (logKey === undefined) {
      const response = await send(new URL('../../../v1/pubkey', logUrl).href, {}, options);
      logKey = (await jsonOf<{ public_key: string }>(response)).public_key;
    }
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(record) };
    const proof = await jsonOf<Proof>(await send(logUrl, init, options));
    const hash = recordHash(record);
    // The leaf is worked out here: the log's own `leaf_hash` could be that of any record.
    const leaf = leafHash(encodeEntry(record, hash));
    if (!verifyInclusion(leaf, proof.log_index, proof.inclusion_proof, openCheckpoint(proof.checkpoint, logKey))) {
      throw new TributaryError('invalid_proof', "The log's proof does not put this record under its checkpoint.");
    }
    return { record, hash, proof, token: formatToken({ record_hash: hash, creator_key: record.creator_key }) };
  }

  return {
    submit,
    async record({ tool_name, context_id, token = '', timestamp = Date.now(), fields }) {
      const call = { event_type: EVENT_TYPES.tool_call, content_id: contentId(serverUrl, tool_name), tool_name };
      const chain_root = parseToken(token)?.record_hash;
      return submit(signRecord({ ...fields, ...call, context_id, timestamp, chain_root }, signer));
    },
  };
}
