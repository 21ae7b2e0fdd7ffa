// The public API's replies that the pages read. Only types are imported, so no schema reaches the browser.
import type { z } from 'zod';
import type { deliverySchema, eventSchema } from '../../../shared/events.ts';

export type { Balance } from '../../../shared/api/balance.ts';
export type { Creator } from '../../../shared/api/creator.ts';
export type { Merchant as MerchantView } from '../../../shared/api/merchant.ts';
export type { PolicyVersion } from '../../../shared/api/policy-version.ts';
export type { Preflight } from '../../../shared/api/preflight.ts';
export type { WhatIf } from '../../../shared/api/what-if.ts';

export type Delivery = z.infer<typeof deliverySchema>;
export type Event = z.infer<typeof eventSchema>;
