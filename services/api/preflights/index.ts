import type { Route } from '../../http/route.ts';
import { postPreflight } from './ask.ts';
import { manageRoutes } from './manage.ts';

export const preflightRoutes: readonly Route[] = [postPreflight, ...manageRoutes];
