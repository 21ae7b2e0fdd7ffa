import { sql } from 'kysely';
import {
  DEFAULT_POLICY,
  negotiate,
  type NegotiatingCreator,
  type NegotiationInput,
  type Policy,
} from '../../shared/policy/index.ts';
import { wellKnownPolicyUrl } from '../creators/discoveries.ts';
import { Columns } from '../database/bulk.ts';
import type { Db } from '../database/connect.ts';
import type { Merchant } from '../merchants/load.ts';
import type { Terms } from './stored.ts';

/** §7 under the merchant's present policy and settings. */
export function negotiateTerms(merchant: Merchant, session: Omit<NegotiationInput, 'merchant'>): Terms {
  const { policy: own, settings } = merchant;
  const agreed = negotiate({ ...session, merchant: { policy: own?.document, policy_url: own?.url } });
  // The merchant's own figure, even when a conflict sends the weights back to the default policy.
  const maximum_total_share = own?.document.constraints?.maximum_total_share ?? null;
  return {
    policy_version: own && agreed.policy !== DEFAULT_POLICY ? own.version : null,
    policy_record: agreed.record,
    minimum_floors: agreed.minimum_floors,
    maximum_total_share,
    share: maximum_total_share ?? settings.total_share,
    currency: settings.currency,
    findings: agreed.findings,
  };
}

export async function policyOf(db: Db, merchant: Merchant, { policy_version }: Terms): Promise<Policy> {
  if (policy_version === null) return DEFAULT_POLICY;
  if (policy_version === merchant.policy?.version) return merchant.policy.document;
  const { document } = await db
    .selectFrom('policies')
    .select('document')
    .where('merchant_id', '=', merchant.id)
    .where('version', '=', policy_version)
    .executeTakeFirstOrThrow();
  return document;
}

export interface MerchantKey {
  readonly merchant_id: string;
  readonly key: string;
}

export const merchantKeys = new Columns<MerchantKey>({ merchant_id: 'text', key: 'text' });

/** Finds the registered creators with a server who hold any of these keys. The result looks them up by merchant. */
export async function loadNegotiators(db: Db, keys: readonly MerchantKey[]) {
  const { rows } = await sql<Omit<NegotiatingCreator, 'policy_url'> & { merchant_id: string }>`
    select merchant_id, server_url, accepted_floor, array(select key from creator_keys where creator_id = c.id) as keys,
      (select content from discoveries where owner_id = c.id and document = 'policy') as policy
    from creators c
    where server_url is not null and id = any(array(
      select (select creator_id from creator_keys k where (k.merchant_id, k.key) = (given.merchant_id, given.key))
      from ${merchantKeys.given(keys)}
    ))
  `.execute(db);
  const byKey = new Map<string, NegotiatingCreator>();
  for (const { merchant_id, ...row } of rows) {
    const creator = { ...row, policy: row.policy ?? undefined, policy_url: wellKnownPolicyUrl(row.server_url) };
    for (const key of creator.keys) byKey.set(`${merchant_id} ${key}`, creator);
  }
  return (merchant_id: string, contributors: Iterable<string>): NegotiatingCreator[] => [
    ...new Set([...contributors].flatMap((key) => byKey.get(`${merchant_id} ${key}`) ?? [])),
  ];
}
