import { canonicalKey } from '../ed25519.ts';
import { printable } from '../json.ts';
import { contentId, normalizeServerUrl, type AtribRecord } from '../records/record.ts';

/** Creator key → the least share that key gets if it earned anything (§8.7). */
export type Floors = Readonly<Record<string, number>>;

export interface RegisteredCreator {
  readonly server_url: string;
  readonly keys: readonly string[];
  /** The highest floor the merchant accepts from this creator. */
  readonly accepted_floor: number;
}

/**
 * §8.7 knows only keys, so a creator's floor is divided among its keys and counts once in all. A key named by two
 * floors keeps the higher.
 */
export function grantFloor(floors: Map<string, number>, keys: readonly string[], floor: number): void {
  for (const key of keys) floors.set(key, Math.max(floors.get(key) ?? 0, floor / keys.length));
}

export const distinctKeys = (keys: Iterable<string>): string[] => [...new Set(Array.from(keys, canonicalKey))];

/** The keys that signed a call whose `tool_name` and `content_id` place it on this server. */
function keysServing(url: string, records: readonly AtribRecord[]): string[] {
  const contentIds = new Map<string, string>();
  const keys = new Set<string>();
  for (const { tool_name, content_id, creator_key } of records) {
    if (typeof tool_name !== 'string') continue;
    if (!contentIds.has(tool_name)) contentIds.set(tool_name, contentId(url, tool_name));
    if (contentIds.get(tool_name) === content_id) keys.add(creator_key);
  }
  return distinctKeys(keys);
}

/**
 * Floors as an agent writes them, by server URL (§7.3), turned into floors by creator key (§8.7). A URL resolves to a
 * registered creator, else through `records`, the session's tool calls.
 *
 * Pass `creators` for floors that come from anyone but the merchant: each then counts only up to the
 * `accepted_floor` of the registered creator it resolves to, and not at all for anyone else.
 */
export function resolveFloors(input: {
  floors: Floors;
  records?: readonly AtribRecord[];
  creators?: readonly RegisteredCreator[];
}): { minimum_floors: Floors; warnings: string[] } {
  const { records = [], creators } = input;
  const floors = new Map<string, number>();
  const warnings: string[] = [];
  const asked = new Map<RegisteredCreator, number>();
  const byServer = new Map(creators?.map((creator) => [normalizeServerUrl(creator.server_url), creator]));
  const byKey = new Map(creators?.flatMap((creator) => distinctKeys(creator.keys).map((key) => [key, creator])));

  for (const name of Object.keys(input.floors).sort()) {
    const floor = input.floors[name];
    const ignore = (why: string) => warnings.push(`The floor for ${printable(name, 200)} is ignored: ${why}.`);
    if (typeof floor !== 'number' || !(floor >= 0 && floor <= 1)) {
      ignore('it is not a number from 0 to 1');
      continue;
    }
    const isUrl = name.includes('://');
    const registered = isUrl ? byServer.get(normalizeServerUrl(name)) : undefined;
    const keys = registered?.keys ?? (isUrl ? keysServing(name, records) : [canonicalKey(name)]);
    const creator = registered ?? keys.map((key) => byKey.get(key)).find(Boolean);
    if (keys.length === 0) ignore('no creator key is known for that server');
    else if (!creators) grantFloor(floors, keys, floor);
    else if (!creator) ignore('the merchant has not registered that creator');
    else asked.set(creator, Math.max(asked.get(creator) ?? 0, floor));
  }

  const active = new Set(asked.size > 0 ? records.map((record) => canonicalKey(record.creator_key)) : []);
  for (const [creator, floor] of asked) {
    if (floor > creator.accepted_floor) warnings.push(floorLowered(creator, floor));
    const keys = distinctKeys(creator.keys);
    const activeKeys = keys.filter((key) => active.has(key));
    const accepted = Math.min(floor, creator.accepted_floor);
    if (accepted > 0) grantFloor(floors, activeKeys.length > 0 ? activeKeys : keys, accepted);
  }
  return { minimum_floors: Object.fromEntries(floors), warnings };
}

export const floorLowered = (creator: RegisteredCreator, asked: number): string =>
  `${printable(creator.server_url, 200)} asks for a floor of ${asked}; the merchant accepts ${creator.accepted_floor}.`;
