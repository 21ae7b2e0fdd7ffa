import type { Route } from '../../http/route.ts';
import { holdRoutes } from './holds.ts';
import { listLedger } from './ledger.ts';
import { runRoutes } from './runs.ts';

export const payoutRoutes: readonly Route[] = [...runRoutes, listLedger, ...holdRoutes];
