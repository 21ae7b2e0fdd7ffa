import { EVENT_TYPES, recordHash, type AtribRecord, type LoggedRecord } from '../records/index.ts';

/** Stands for the hash of a record that is given only once and that nothing needs to look up. */
export const UNHASHED = '';

export const hashed = (records: readonly AtribRecord[]): LoggedRecord[] =>
  records.map((record, log_index) => ({ record, hash: recordHash(record), log_index }));

/**
 * Hashing is most of a calculation's work. It serves to find the transaction, to find the parents of `children`, and
 * to spot a record given twice. With no repeats, records are hashed from the last back until every parent is found.
 */
export function hashedAsNeeded(records: readonly AtribRecord[], children: readonly AtribRecord[]): LoggedRecord[] {
  const mostlyChained = children.length * 2 > records.length;
  if (mostlyChained || mayRepeat(records)) return hashed(records);
  const missingParents = new Set(children.map((record) => record.chain_root));
  const entries: LoggedRecord[] = [];
  for (let log_index = records.length - 1; log_index >= 0; log_index--) {
    const record = records[log_index]!;
    const isNeeded = missingParents.size > 0 || record.event_type === EVENT_TYPES.transaction;
    const hash = isNeeded ? recordHash(record) : UNHASHED;
    missingParents.delete(hash);
    entries.push({ record, hash, log_index });
  }
  return entries.reverse();
}

/**
 * False only if all records differ, which the first characters of their signatures are enough to show. They are
 * compared as numbers, because a Set of 100,000 signatures no longer fits the processor's cache.
 */
function mayRepeat(records: readonly AtribRecord[]): boolean {
  const prefixes = new Float64Array(records.length);
  records.forEach(({ signature = '' }, index) => {
    let prefix = 0;
    for (let at = 0; at < Math.min(7, signature.length); at++) prefix = prefix * 128 + signature.charCodeAt(at);
    prefixes[index] = prefix;
  });
  prefixes.sort();
  return prefixes.some((prefix, index) => index > 0 && prefix === prefixes[index - 1]);
}
