import type { Route } from '../../http/route.ts';
import { calculate } from './calculations.ts';
import { countersigningRoutes } from './countersigning.ts';
import { creatorRoutes } from './creators.ts';
import { merchantDiscovery } from './discovery.ts';
import { createPolicyRecord } from './negotiation.ts';
import { publishedRoutes } from './published.ts';
import { versionRoutes } from './versions.ts';
import { whatIf } from './what-if.ts';

export const policyRoutes: Route[] = [
  ...versionRoutes,
  ...publishedRoutes,
  ...creatorRoutes,
  merchantDiscovery,
  createPolicyRecord,
  whatIf,
  calculate,
  ...countersigningRoutes,
];
