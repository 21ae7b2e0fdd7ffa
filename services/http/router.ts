import type { RequestListener } from 'node:http';
import express, { type ErrorRequestHandler, type Router } from 'express';
import type { App } from './app.ts';
import { asHttpError, HttpError, problemReply } from './problem.ts';
import type { Route } from './route.ts';
import { runRoute } from './run-route.ts';

const PARAMETER = /\{(\w+)\}/g;

function expressPath({ path, greedy }: Route): string {
  return (greedy ? path.replace(/\{(\w+)\}$/, '*$1') : path).replace(PARAMETER, ':$1');
}

/** Matches the plain spelling of a path. Any other, such as one with escapes, is left to Express. */
const hotPattern = ({ path }: Route) => new RegExp(`^${path.replace(PARAMETER, '(?<$1>\\w+)')}(?:\\?|$)`);

const onExpressError: ErrorRequestHandler = (error: unknown, _request, response, _next) => {
  const malformed = error instanceof URIError && new HttpError(400, 'invalid_url', 'The URL has a malformed % escape.');
  problemReply(malformed || asHttpError(error)).send(response);
};

/** `pages` are Express routers for what is no API call, such as the dashboard. */
export function createRouter(app: App, routes: readonly Route[], pages: readonly Router[]): RequestListener {
  const server = express().disable('x-powered-by').disable('etag').set('query parser', 'simple');
  for (const route of routes.toSorted((a, b) => Number(a.greedy ?? false) - Number(b.greedy ?? false))) {
    const method = route.method.toLowerCase() as Lowercase<Route['method']>;
    server[method](expressPath(route), (request, response) => {
      const params = Object.entries(request.params).map(([name, value]) => [name, [value].flat().join('/')] as const);
      return runRoute(app, route, request, response, Object.fromEntries(params));
    });
  }
  for (const page of pages) server.use(page);
  server.use((request, response) => {
    problemReply(new HttpError(404, 'not_found', `Nothing answers ${request.method} at this path.`)).send(response);
  });
  server.use(onExpressError);

  const hot = routes.filter((route) => route.hot).map((route) => ({ route, pattern: hotPattern(route) }));
  return (request, response) => {
    for (const { route, pattern } of hot) {
      const match = route.method === request.method && pattern.exec(request.url ?? '');
      if (match) return void runRoute(app, route, request, response, match.groups ?? {});
    }
    server(request, response);
  };
}
