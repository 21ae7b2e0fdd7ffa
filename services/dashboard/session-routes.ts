import { z } from 'zod';
import { identify } from '../http/authenticate.ts';
import { HttpError } from '../http/problem.ts';
import { Reply } from '../http/reply.ts';
import { route, type Caller } from '../http/route.ts';
import { sessionSchema, type Session } from './schemas.ts';
import { endSession, refuseForgery, sessionCaller, sessionSecret, startSession } from './sessions.ts';

const show = (caller: Caller | undefined): Session => ({
  role: caller ? (caller.scope === 'admin' ? 'operator' : 'merchant') : null,
  merchant_id: caller?.merchant?.id ?? null,
});

const common = { path: '/dashboard/api/session', tag: 'Dashboard', access: ['public'] } as const;

const getSession = route({
  ...common,
  method: 'GET',
  summary: 'Who is signed in to the dashboard',
  reply: sessionSchema,
  handle: async ({ app, request }) => show(await sessionCaller(app, sessionSecret(app, request))),
});

const signIn = route({
  ...common,
  method: 'POST',
  summary: "Sign in with the admin token or a merchant's API key",
  body: z.strictObject({ token: z.string().trim().min(1).max(1_000) }),
  reply: sessionSchema,
  async handle({ app, request, body: { token } }) {
    refuseForgery(app, request);
    const caller = await identify(app, token);
    if (!caller) throw new HttpError(401, 'unauthorized', 'That token is unknown, revoked or expired.');
    if (caller.scope !== 'admin' && caller.scope !== 'merchant') {
      const remedy = "Sign in with a merchant's API key or the admin token.";
      throw new HttpError(403, 'forbidden', `That token has only the ${caller.scope} scope. ${remedy}`);
    }
    return Reply.json(200, show(caller), { 'set-cookie': await startSession(app, request, caller, token) });
  },
});

const signOut = route({
  ...common,
  method: 'DELETE',
  summary: 'Sign out',
  status: 204,
  async handle({ app, request }) {
    refuseForgery(app, request);
    return new Reply(204, '', { 'set-cookie': await endSession(app, request) });
  },
});

export const sessionRoutes = [getSession, signIn, signOut];
