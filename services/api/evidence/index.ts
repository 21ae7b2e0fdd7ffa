import type { Route } from '../../http/route.ts';
import { bundleRoutes } from './bundles.ts';
import { listEnvelopes } from './envelopes.ts';

export const evidenceRoutes: readonly Route[] = [...bundleRoutes, listEnvelopes];
