import { type AtribRecord, EVENT_TYPES } from '../records/record.ts';

const ENTRY_BYTES = 90;
const ENTRY_VERSION = 1;
const OTHER_TYPE = 0xff;

const TYPE_BYTES = new Map<string, number>([
  [EVENT_TYPES.tool_call, 1],
  [EVENT_TYPES.transaction, 2],
  [EVENT_TYPES.observation, 3],
  [EVENT_TYPES.directory_anchor, 4],
  [EVENT_TYPES.annotation, 5],
  [EVENT_TYPES.revision, 6],
]);

export const eventTypeByte = (eventType: string): number => TYPE_BYTES.get(eventType) ?? OTHER_TYPE;

/** What the log commits to for a record whose shape has been checked (core §2.3.1). */
export function encodeEntry(
  record: Pick<AtribRecord, 'creator_key' | 'context_id' | 'timestamp' | 'event_type'>,
  hash: string,
): Buffer {
  // Pooled for speed, and cleared so that a short field could never publish other memory.
  const entry = Buffer.allocUnsafe(ENTRY_BYTES).fill(0);
  entry[0] = ENTRY_VERSION;
  entry.write(hash.slice('sha256:'.length), 1, 32, 'hex');
  entry.write(record.creator_key, 33, 32, 'base64url');
  entry.write(record.context_id, 65, 16, 'hex');
  entry.writeBigUInt64BE(BigInt(record.timestamp), 81);
  entry[89] = eventTypeByte(record.event_type);
  return entry;
}
