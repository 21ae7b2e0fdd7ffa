import type { Route } from '../../http/route.ts';

export const transparencyRoutes: readonly Route[] = [];
