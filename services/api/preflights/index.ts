import type { Route } from '../../http/route.ts';

export const preflightRoutes: readonly Route[] = [];
