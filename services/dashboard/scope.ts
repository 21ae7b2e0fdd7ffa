import { sql } from 'kysely';
import type { Caller } from '../http/route.ts';

/** For a route that gives a merchant its own rows, and the operator everyone's unless it names a merchant. */
export const MERCHANT_OR_OPERATOR = ['merchant', 'admin'] as const;

/** A condition on `merchant_id`. */
export const visibleTo = ({ merchant }: Caller) =>
  merchant ? sql<boolean>`merchant_id = ${merchant.id}` : sql<boolean>`true`;

/** The table `m(id)`, from which to reach an index that starts with the merchant. */
export const merchantsOf = ({ merchant }: Caller) =>
  merchant ? sql`(select ${merchant.id}::text as id) m` : sql`(select id from merchants) m`;
