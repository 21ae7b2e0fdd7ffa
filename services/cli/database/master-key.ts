import { join } from 'node:path';
import type { Db } from '../../../infra/database/connect.ts';
import { Vault } from '../../../infra/vault.ts';

export const secretsFileOf = (folder: string): string => join(folder, 'secrets.json');

/** The log's seed is the first thing sealed in any database, so the key that opens it is the database's own. */
export async function isMasterKeyOf(db: Db, masterKey: string): Promise<boolean> {
  const identity = await db.selectFrom('log_identity').select('seed').executeTakeFirst();
  try {
    if (identity) new Vault(masterKey).open(identity.seed);
    return true;
  } catch {
    return false;
  }
}
