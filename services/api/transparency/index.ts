import type { Route } from '../../http/route.ts';
import { bundleRoutes } from './bundles.ts';
import { getExplanation } from './explanation.ts';
import { graphRoutes } from './graph.ts';
import { logRoutes } from './log.ts';
import { lookupRoutes } from './lookup.ts';
import { postVerification } from './verifications.ts';

export const transparencyRoutes: readonly Route[] = [
  ...bundleRoutes,
  getExplanation,
  postVerification,
  ...logRoutes,
  ...lookupRoutes,
  ...graphRoutes,
];
