import { z } from 'zod';
import { Reply } from '../http/reply.ts';

export const acceptedSchema = z.object({ received: z.literal(true) });

/** The input is committed; its effect follows within moments. */
export const accepted = Reply.json(202, { received: true });
