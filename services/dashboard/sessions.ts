import { createHmac } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { parseCookie, stringifySetCookie } from 'cookie';
import { sql } from 'kysely';
import { newSecret } from '../../infra/ids.ts';
import { sha256 } from '../../shared/hash.ts';
import type { App } from '../http/app.ts';
import { HttpError } from '../http/problem.ts';
import type { Caller } from '../http/route.ts';

const LIFETIME_SECONDS = 12 * 3_600;

const isHttps = ({ config }: App, { headers }: IncomingMessage) =>
  config.publicUrl.startsWith('https:') || headers['x-forwarded-proto'] === 'https';

/** Browsers let no other host, not even a sibling subdomain, set a cookie with this prefix. */
const cookieName = (secure: boolean) => (secure ? '__Host-tributary_session' : 'tributary_session');

function setCookie(app: App, request: IncomingMessage, value: string, maxAge: number): string {
  const secure = isHttps(app, request);
  const name = cookieName(secure);
  return stringifySetCookie({ name, value, maxAge, secure, path: '/', httpOnly: true, sameSite: 'strict' });
}

export const sessionSecret = (app: App, request: IncomingMessage): string | undefined =>
  parseCookie(request.headers.cookie ?? '')[cookieName(isHttps(app, request))] || undefined;

const adminProof = (secret: string, adminToken: string) => createHmac('sha256', secret).update(adminToken).digest();

/** Returns the Set-Cookie header. `token` has been identified as the caller's. */
export async function startSession(app: App, request: IncomingMessage, caller: Caller, token: string): Promise<string> {
  const secret = newSecret('trb_session');
  const isAdmin = caller.scope === 'admin';
  await endSession(app, request);
  await sql`delete from sessions where expires_at < now()`.execute(app.db);
  await app.db
    .insertInto('sessions')
    .values((eb) => ({
      hash: sha256(secret),
      token_id: isAdmin ? null : eb.selectFrom('tokens').select('id').where('hash', '=', sha256(token)),
      admin_proof: isAdmin ? adminProof(secret, token) : null,
      expires_at: sql`now() + ${LIFETIME_SECONDS} * interval '1 s'`,
    }))
    .execute();
  return setCookie(app, request, secret, LIFETIME_SECONDS);
}

/** Returns the Set-Cookie header. */
export async function endSession(app: App, request: IncomingMessage): Promise<string> {
  const secret = sessionSecret(app, request);
  if (secret) await app.db.deleteFrom('sessions').where('hash', '=', sha256(secret)).execute();
  return setCookie(app, request, '', 0);
}

/** Never cached, so signing out and revoking take effect at once on every process. */
export async function sessionCaller(app: App, secret: string | undefined): Promise<Caller | undefined> {
  if (secret === undefined) return undefined;
  const { rows } = await sql<{ admin_proof: Buffer | null; merchant_id: string | null }>`
    select admin_proof,
      (select merchant_id from tokens t where t.id = s.token_id and (t.expires_at is null or t.expires_at > now()))
    from sessions s where hash = ${sha256(secret)} and expires_at > now()
  `.execute(app.db);
  const [session] = rows;
  if (session?.merchant_id) return { scope: 'merchant', merchant: await app.directory.merchant(session.merchant_id) };
  const { adminToken } = app.config;
  const isAdmin = adminToken !== undefined && session?.admin_proof?.equals(adminProof(secret, adminToken));
  return isAdmin ? { scope: 'admin', merchant: undefined } : undefined;
}

/**
 * CSRF protection. A browser says where a request comes from in headers that no page can set. `Sec-Fetch-Site` is
 * sent only over https and to localhost, so `Origin` stands in elsewhere. A change that carries neither is refused.
 */
export function refuseForgery({ config }: App, { method, headers }: IncomingMessage): void {
  if (method === 'GET' || method === 'HEAD') return;
  const site = headers['sec-fetch-site'];
  const ownOrigins = [new URL(config.publicUrl).origin, `http://${headers.host}`];
  if (site === undefined ? ownOrigins.includes(headers.origin ?? '') : site === 'same-origin') return;
  throw new HttpError(
    403,
    'cross_site_request',
    "Only the dashboard's own pages may use a session to make changes. From a program, send a bearer token.",
  );
}
