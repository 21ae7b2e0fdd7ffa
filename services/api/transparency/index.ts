import type { Route } from '../../http/route.ts';
import { bundleRoutes } from './bundles.ts';
import { getExplanation } from './explanation.ts';

export const transparencyRoutes: readonly Route[] = [...bundleRoutes, getExplanation];
