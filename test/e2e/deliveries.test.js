import { deliverySchema, eventSchema } from '../../shared/events.ts';
import { acpAdjustment, acpOrder } from '../support/rail-messages.js';
import { until, useService } from '../support/service.js';
import { shop } from '../support/shopping.js';
import { startSubscriber } from '../support/subscriber.js';

const service = useService();

test('a settlement and its refund arrive signed, in order, and are logged', async () => {
  const merchant = await service.addMerchant();
  const all = await startSubscriber(merchant);
  const { id, sale } = await shop(merchant);
  await merchant.webhook(acpOrder({ id, type: 'order_update', adjustments: [acpAdjustment({ amount: 2500 })] }).body);
  const [created, updated] = await all.received(2);
  await all.close();
  expect(eventSchema.parse(created)).toMatchObject({ type: 'settlement.created', data: sale });
  expect((await merchant.get('/v1/events')).data).toEqual([created, updated]);
  await until(async () => (await merchant.get(`${all.path}/deliveries?state=delivered`)).data.length === 2);
  deliverySchema.parse((await merchant.get(`/v1/events/${created.id}/deliveries`)).data[0]);
  expect(service.logs.filter(({ err }) => err)).toEqual([]);
});
