import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { sha256 } from '../../shared/hash.ts';
import { refuseForgery, sessionCaller, sessionSecret } from '../dashboard/sessions.ts';
import type { App } from './app.ts';
import { HttpError, notFound } from './problem.ts';
import type { Caller, Route } from './route.ts';

const ANYONE: Caller = { scope: 'public', merchant: undefined };

const bearerOf = (request: IncomingMessage) => /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1];

export async function identify(app: App, token: string): Promise<Caller | undefined> {
  const grant = await app.directory.grant(token);
  if (grant) {
    const merchant = grant.merchant_id === null ? undefined : await app.directory.merchant(grant.merchant_id);
    return { scope: grant.scope, merchant };
  }
  const { adminToken } = app.config;
  const isAdmin = adminToken !== undefined && timingSafeEqual(sha256(token), sha256(adminToken));
  return isAdmin ? { scope: 'admin', merchant: undefined } : undefined;
}

async function signedIn(app: App, request: IncomingMessage): Promise<Caller> {
  const secret = sessionSecret(app, request);
  if (!secret) throw new HttpError(401, 'unauthorized', 'Send a token as "Authorization: Bearer <token>".');
  const caller = await sessionCaller(app, secret);
  if (!caller) throw new HttpError(401, 'unauthorized', 'The session has ended. Sign in again.');
  refuseForgery(app, request);
  return caller;
}

export async function authenticate(
  app: App,
  { access }: Pick<Route, 'access'>,
  request: IncomingMessage,
  urlToken?: string,
) {
  if (access.includes('public')) return ANYONE;
  const token = urlToken ?? bearerOf(request);
  const caller = await (token === undefined ? signedIn(app, request) : identify(app, token));
  if (!caller) throw new HttpError(401, 'unauthorized', 'The token is unknown, revoked or expired.');

  const actingFor = request.headers['tributary-merchant'];
  if (caller.scope === 'admin' && access.includes('merchant') && typeof actingFor === 'string') {
    const merchant = await app.directory.merchant(actingFor);
    if (!merchant) throw notFound('merchant');
    return { ...caller, merchant };
  }
  if (access.includes(caller.scope)) return caller;
  const hint = caller.scope === 'admin' && access.includes('merchant') ? ', or a Tributary-Merchant header' : '';
  throw new HttpError(403, 'forbidden', `This call needs a token of scope ${access.join(' or ')}${hint}.`);
}
