import type { Router } from 'express';
import type { Role } from '../infra/config.ts';
import { balanceRoutes } from './api/balances.ts';
import { merchantRoutes } from './api/merchants.ts';
import { saleChangeRoutes } from './api/sale-changes.ts';
import { saleRoutes } from './api/sales.ts';
import { tokenRoutes } from './api/tokens.ts';
import type { App } from './http/app.ts';
import type { Route } from './http/route.ts';
import { receiptRoutes } from './ingest/receipts.ts';
import { recordRoutes } from './ingest/records.ts';
import { webhookRoutes } from './ingest/webhooks.ts';
import { readiness } from './operations/readiness.ts';

export const ROUTES: readonly Route[] = [
  ...recordRoutes,
  ...webhookRoutes,
  ...receiptRoutes,
  ...merchantRoutes,
  ...tokenRoutes,
  ...saleRoutes,
  ...saleChangeRoutes,
  ...balanceRoutes,
  readiness,
];

export const routesFor = (role: Role): readonly Route[] => (role === 'worker' ? [readiness] : ROUTES);

export const pagesFor = (_app: App): Router[] => [];
