import type { Route } from '../../http/route.ts';

export const policyRoutes: readonly Route[] = [];
