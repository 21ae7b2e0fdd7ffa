// The replies of the dashboard's own routes. The browser imports their types, so nothing here may reach server code.
import { z } from 'zod';

export const sessionSchema = z
  .object({
    role: z.enum(['operator', 'merchant']).nullable().meta({ description: 'Null when signed out.' }),
    merchant_id: z.string().nullable(),
  })
  .meta({ id: 'DashboardSession' });

export type Session = z.infer<typeof sessionSchema>;
