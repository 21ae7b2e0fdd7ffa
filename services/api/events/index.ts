import type { Route } from '../../http/route.ts';
import { deliveryRoutes } from './deliveries.ts';
import { getEvent, listEvents } from './events.ts';
import { streamEvents } from './stream.ts';
import { subscriptionRoutes } from './subscriptions.ts';

// The stream comes before `/v1/events/{id}`, which would match its path.
export const eventRoutes: readonly Route[] = [
  ...subscriptionRoutes,
  listEvents,
  streamEvents,
  getEvent,
  ...deliveryRoutes,
];
