import type { Route } from '../http/route.ts';
import { failedJobRoutes } from './failed-jobs.ts';
import { getOverview } from './overview.ts';
import { refusalRoutes } from './refusals.ts';
import { search } from './search.ts';
import { sessionRoutes } from './session-routes.ts';
import { sendTestOrder } from './test-order.ts';
import { getTimeline } from './timeline.ts';

export { dashboardPages } from './pages.ts';

export const dashboardRoutes: readonly Route[] = [
  ...sessionRoutes,
  getOverview,
  search,
  getTimeline,
  ...failedJobRoutes,
  ...refusalRoutes,
  sendTestOrder,
];
