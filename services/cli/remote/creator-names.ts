import type { Client } from '../../client/client.ts';
import { LARGEST_PAGE } from './lists.ts';

/** The name under which each key is registered. */
export async function creatorNames(client: Client): Promise<Map<string, string>> {
  const registered = await client.creators.list({ limit: LARGEST_PAGE }).all();
  return new Map(registered.flatMap(({ name, keys }) => keys.map((key) => [key, name] as const)));
}
