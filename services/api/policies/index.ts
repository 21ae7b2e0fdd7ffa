import type { Route } from '../../http/route.ts';
import { creatorRoutes } from './creators.ts';
import { merchantDiscovery } from './discovery.ts';
import { publishedRoutes } from './published.ts';
import { versionRoutes } from './versions.ts';

export const policyRoutes: Route[] = [...versionRoutes, ...publishedRoutes, ...creatorRoutes, merchantDiscovery];
