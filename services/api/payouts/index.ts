import type { Route } from '../../http/route.ts';

export const payoutRoutes: readonly Route[] = [];
