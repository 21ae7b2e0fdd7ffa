import type { Router } from 'express';
import type { Role } from '../infra/config.ts';
import { balanceRoutes } from './api/balances.ts';
import { merchantRoutes } from './api/merchants.ts';
import { saleChangeRoutes } from './api/sale-changes.ts';
import { saleRoutes } from './api/sales.ts';
import { tokenRoutes } from './api/tokens.ts';
import { eventRoutes } from './api/events/index.ts';
import { payoutRoutes } from './api/payouts/index.ts';
import { policyRoutes } from './api/policies/index.ts';
import { evidenceRoutes } from './api/evidence/index.ts';
import { preflightRoutes } from './api/preflights/index.ts';
import { transparencyRoutes } from './api/transparency/index.ts';
import { dashboardPages, dashboardRoutes } from './dashboard/index.ts';
import type { App } from './http/app.ts';
import type { Route } from './http/route.ts';
import { receiptRoutes } from './ingest/receipts.ts';
import { recordRoutes } from './ingest/records.ts';
import { webhookRoutes } from './ingest/webhooks.ts';
import { describingRoutes, monitoringRoutes } from './operations/index.ts';

const ROUTES: readonly Route[] = [
  ...recordRoutes,
  ...webhookRoutes,
  ...receiptRoutes,
  ...merchantRoutes,
  ...tokenRoutes,
  ...saleRoutes,
  ...saleChangeRoutes,
  ...balanceRoutes,
  ...eventRoutes,
  ...payoutRoutes,
  ...policyRoutes,
  ...evidenceRoutes,
  ...preflightRoutes,
  ...transparencyRoutes,
  ...dashboardRoutes,
  ...monitoringRoutes,
  ...describingRoutes(() => ROUTES),
];

export const routesFor = (role: Role): readonly Route[] => (role === 'worker' ? monitoringRoutes : ROUTES);

export const pagesFor = (app: App): Router[] => (app.config.role === 'worker' ? [] : dashboardPages(app));
