import type { IncomingMessage, ServerResponse } from 'node:http';
import { newId } from '../../infra/ids.ts';
import type { Merchant } from '../../infra/merchants/load.ts';
import { isStorable, parseJson } from '../../shared/json.ts';
import type { App } from './app.ts';
import { authenticate } from './authenticate.ts';
import { asHttpError, HttpError, invalidField, problemReply, validate } from './problem.ts';
import { readBody } from './read-body.ts';
import { Reply } from './reply.ts';
import type { Call, Caller, Route } from './route.ts';

type Params = Readonly<Record<string, string>>;

class RouteCall implements Call {
  query: unknown;
  body: unknown;

  constructor(
    readonly app: App,
    readonly caller: Caller,
    readonly params: Params,
    readonly request: IncomingMessage,
    readonly response: ServerResponse,
  ) {}

  get merchant(): Merchant {
    if (this.caller.merchant) return this.caller.merchant;
    throw new HttpError(403, 'forbidden', "This call concerns one merchant: use that merchant's token.");
  }
}

/** An empty parameter counts as absent, as forms and shell scripts send it. */
function queryOf({ url = '' }: IncomingMessage): Record<string, string> {
  const search = url.includes('?') ? url.slice(url.indexOf('?')) : '';
  return Object.fromEntries([...new URLSearchParams(search)].filter(([, value]) => value !== ''));
}

function refuseUnstorable(values: Params): Params {
  for (const name in values) if (!isStorable(values[name]!)) throw invalidField(name, 'must not hold a NUL');
  return values;
}

async function answer(app: App, route: Route, request: IncomingMessage, response: ServerResponse, params: Params) {
  const caller = await authenticate(app, route, request, params.token);
  const call = new RouteCall(app, caller, refuseUnstorable(params), request, response);
  if (route.query) call.query = validate(route.query, refuseUnstorable(queryOf(request)), 'query');
  if (route.body) {
    const bytes = await readBody(request, route.maxBytes);
    call.body = validate(route.body, bytes.length === 0 ? {} : parseJson(bytes), 'body');
  }
  const result = await route.handle(call);
  return result === undefined || result instanceof Reply ? result : Reply.json(route.status ?? 200, result);
}

/** Authenticates, validates, runs and answers one request. It never rejects. */
export async function runRoute(
  app: App,
  route: Route,
  request: IncomingMessage,
  response: ServerResponse,
  params: Params,
) {
  try {
    (await answer(app, route, request, response, params))?.send(response);
  } catch (err) {
    const error = asHttpError(err);
    if (error.status === 500) {
      const request_id = newId('req');
      // The route's pattern rather than the URL, which may hold a token.
      app.log.error({ err, request_id, route: `${route.method} ${route.path}` }, 'a request failed');
      if (!response.headersSent) response.setHeader('request-id', request_id);
    }
    if (response.headersSent) response.destroy();
    else (route.refuse ?? problemReply)(error).send(response);
  }
}
