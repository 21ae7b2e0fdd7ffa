import type { Route } from '../http/route.ts';
import { sessionRoutes } from './session-routes.ts';

export { dashboardPages } from './pages.ts';

export const dashboardRoutes: readonly Route[] = [...sessionRoutes];
