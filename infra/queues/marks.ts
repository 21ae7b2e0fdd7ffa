import { EVERY_MERCHANT } from '../database/schema/log.ts';
import type { SettleInput } from '../sales/inputs.ts';
import type { DueMark } from './due.ts';

/** Asks that the sales be told of whatever entered the log at or after this tree size. */
export const graphMark = (from: number): DueMark => ({
  stage: 'graph',
  merchant_id: EVERY_MERCHANT,
  key: String(from),
});

/** The settle stage alone writes a sale. Everything else that bears on one is sent to it like this. */
export const settleMark = (merchant_id: string, order_key: string, input: SettleInput, delay_ms = 0): DueMark => ({
  stage: 'settle',
  merchant_id,
  key: order_key,
  input,
  delay_ms,
});
