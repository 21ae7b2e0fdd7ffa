import { z } from 'zod';
import { amountText } from '../schemas.ts';

export const balanceSchema = z
  .object({
    creator_key: z.string(),
    creator_id: z.string().nullable().meta({ description: 'Null for an unregistered key, which no run pays.' }),
    currency: z.string(),
    amount: amountText,
    booked: amountText,
    paid: amountText,
  })
  .meta({ id: 'Balance' });

export type Balance = z.infer<typeof balanceSchema>;
