import { LRUCache } from 'lru-cache';
import { loadMerchants, type Merchant } from '../../infra/merchants/load.ts';
import { findGrant, type Grant } from '../../infra/merchants/tokens.ts';
import type { Runtime } from '../../infra/runtime.ts';

/** How long another process can take to notice a changed setting or a revoked token. */
const FRESH_MS = 1_000;

const ID = /^\w{1,100}$/;

/** Merchants and tokens, read from the database at most once a second each however many requests ask. */
export class Directory {
  readonly #merchants: LRUCache<string, Merchant>;
  readonly #grants: LRUCache<string, Grant>;

  constructor({ db, vault }: Runtime) {
    const options = { max: 10_000, ttl: FRESH_MS, ignoreFetchAbort: true };
    this.#merchants = new LRUCache({
      ...options,
      fetchMethod: async (id) => (await loadMerchants(db, vault, [id])).get(id),
    });
    this.#grants = new LRUCache({ ...options, fetchMethod: (token) => findGrant(db, token) });
  }

  async merchant(id: string, { fresh = false } = {}): Promise<Merchant | undefined> {
    if (fresh) return this.#merchants.fetch(id, { forceRefresh: true });
    return this.#merchants.get(id) ?? (ID.test(id) ? this.#merchants.fetch(id) : undefined);
  }

  async grant(token: string): Promise<Grant | undefined> {
    return this.#grants.get(token) ?? (ID.test(token) ? this.#grants.fetch(token) : undefined);
  }

  /** Call after changing a merchant or a token, so that this process sees the change at once. */
  forget(): void {
    this.#merchants.clear();
    this.#grants.clear();
  }
}
