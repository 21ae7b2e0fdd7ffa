import { itemsOf, membersOf } from '../detection/detect.ts';
import type { JsonObject } from '../json.ts';
import { isCheckout, isUcp, readCheckout, readOrder, signal } from './orders.ts';
import type { Rail, Sighting } from './rail.ts';
import { idOf, timeOf } from './values.ts';

/** An order has no event type and no status to know it by. */
const isOrder = (order: JsonObject, checkoutId: unknown): boolean =>
  idOf(checkoutId) !== undefined && Array.isArray(order.line_items) && ('fulfillment' in order || isUcp(order));

function isRemoved(line: unknown): boolean {
  const { status, quantity } = membersOf(line);
  return status === 'removed' || membersOf(quantity).total === 0;
}

function readPayload(payload: JsonObject, headerTime: string | undefined): Sighting | [] {
  if (isUcp(payload) && isCheckout(payload) && !('checkout_id' in payload)) return readCheckout(payload, 'UCP');
  const order = isOrder(payload, payload.checkout_id) ? payload : membersOf(payload.order);
  const id = order.checkout_id ?? payload.checkout_id;
  if (!isOrder(order, id) || (order !== payload && isCheckout(payload))) return [];

  const eventTime = timeOf(headerTime) ?? timeOf(payload.created_time) ?? timeOf(order.created_time);
  const lines = itemsOf(order.line_items);
  const state = lines.length > 0 && lines.every(isRemoved) ? 'cancelled' : 'paid';
  return readOrder(order, { protocol: 'UCP', id, signals: [signal(state, eventTime)], eventTime });
}

export const ucp: Rail = {
  read: ({ payloads, headers }) => payloads.flatMap((payload) => readPayload(payload, headers['webhook-timestamp'])),
  headers: ['webhook-timestamp'],
};
