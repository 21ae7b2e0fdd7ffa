import type { Route } from '../../http/route.ts';

export const evidenceRoutes: readonly Route[] = [];
