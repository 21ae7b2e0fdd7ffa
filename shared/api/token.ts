import { z } from 'zod';

export const TOKEN_SCOPES = ['merchant', 'forwarder', 'agent', 'log', 'graph'] as const;
export type TokenScope = (typeof TOKEN_SCOPES)[number];

export const tokenSchema = z
  .object({
    id: z.string(),
    scope: z.enum(TOKEN_SCOPES),
    label: z.string().nullable(),
    url: z.url().nullable().meta({ description: 'For the log and graph scopes: the URL that carries the token.' }),
    created_at: z.iso.datetime(),
    expires_at: z.iso.datetime().nullable(),
  })
  .meta({ id: 'Token' });

export const issuedTokenSchema = tokenSchema.extend({ token: z.string().meta({ description: 'Shown only here.' }) });

export type Token = z.infer<typeof tokenSchema>;
export type IssuedToken = z.infer<typeof issuedTokenSchema>;
