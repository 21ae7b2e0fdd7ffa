import { once } from 'node:events';
import { createServer } from 'node:http';
import { TributaryError } from '../../../shared/errors.ts';
import { reportAgentFetch } from '../../../shared/identity/agent-report.ts';
import { fetchAgentDocument, fetchAgentJson } from '../../../shared/identity/discovery.ts';
import { agentDocumentWith, manifestWith } from '../../support/delegations.js';
import { fakeFetch, redirectTo } from '../../support/fake-fetch.js';

const SITE = 'https://shop.example';
const status = (code) => () => new Response(null, { status: code });
const throwing = (code) => () => Promise.reject(new TributaryError(code, code));

describe('fetchAgentDocument', () => {
  const document = agentDocumentWith();
  const ask = (route, more, timeoutMs) =>
    fetchAgentDocument('Shop.Example', {
      fetch: fakeFetch({ [`${SITE}/.well-known/agent`]: route, ...more }),
      timeoutMs,
    });
  const padded = (size) => () => new Response(JSON.stringify(document).padEnd(size));
  const endless = () => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1024)) }));

  test.each([
    ['a valid document', 'found', 0, document],
    ['one of exactly the size limit', 'found', 0, padded(65_536)],
    ["another domain's document", 'found', 1, { ...document, domain: 'other.example' }],
    ['404', 'absent', 2, status(404)],
    ['410', 'absent', 2, status(410)],
    ['500', 'error', 1, status(500)],
    ['304', 'error', 1, status(304)],
    ['no connection', 'unreachable', 1, throwing('unreachable')],
    ["the client's timeout", 'unreachable', 1, throwing('timeout')],
    ['a refused target', 'refused', 1, throwing('target_refused')],
    ["the client's size limit", 'refused', 1, throwing('response_too_large')],
    ['one byte too many', 'refused', 1, padded(65_537)],
    ['an endless body', 'refused', 1, endless],
    ['a declared oversize', 'refused', 1, () => new Response('{}', { headers: { 'content-length': '65537' } })],
    ['HTML', 'refused', 1, () => new Response('<html>')],
    ['a redirect to nowhere', 'refused', 1, status(302)],
    ['a redirect to http', 'refused', 1, redirectTo('http://shop.example/a')],
    ['a redirect to a port', 'refused', 1, redirectTo('https://shop.example:8443/a')],
    ['a redirect with userinfo', 'refused', 1, redirectTo('https://me@shop.example/a')],
    ['a redirect to a stranger', 'refused', 1, redirectTo('https://myshop.example/a')],
  ])('%s is %s, exit %i', async (_name, outcome, exitCode, route) => {
    const result = await ask(route);
    expect([result.outcome, reportAgentFetch(result).exitCode]).toEqual([outcome, exitCode]);
  });

  test('follows three redirects, each judged against the first domain, and no fourth', async () => {
    const hops = {
      'https://a.shop.example/1': redirectTo('https://b.shop.example/2', 308),
      'https://b.shop.example/2': redirectTo('/3', 303),
      'https://b.shop.example/3': document,
      [`${SITE}/0`]: redirectTo('https://a.shop.example/1'),
    };
    const found = await ask(redirectTo('https://a.shop.example/1', 301), hops);
    expect(found).toMatchObject({ valid: true, url: 'https://b.shop.example/3', document });
    expect(await ask(redirectTo('/0'), hops)).toMatchObject({ outcome: 'refused', reason: 'More than 3 redirects.' });
  });

  test('times out even if the fetch ignores its signal', async () => {
    expect(await ask(() => new Promise(() => {}), {}, 10)).toMatchObject({ outcome: 'unreachable' });
  });

  test.each(['https://shop.example', 'shop.example:8443', 'localhost', '192.0.2.1', ''])(
    'refuses the domain %j without a request',
    async (domain) => {
      const fetch = fakeFetch({});
      expect((await fetchAgentDocument(domain, { fetch })).outcome).toBe('refused');
      expect((await fetchAgentJson(domain, { fetch })).outcome).toBe('refused');
      expect(fetch.requests).toEqual([]);
    },
  );

  test('over a real connection, follows a redirect itself and hangs up on a stalled body', async () => {
    let hungUp;
    const server = createServer((request, response) => {
      if (request.url !== '/stall') return response.writeHead(302, { location: '/stall' }).end();
      hungUp = once(response, 'close');
      response.write('{');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const local = (url, init) => fetch(url.replace(SITE, `http://127.0.0.1:${server.address().port}`), init);
    try {
      expect((await fetchAgentDocument('shop.example', { fetch: local, timeoutMs: 1500 })).outcome).toBe('unreachable');
      await expect(hungUp).resolves.toEqual([]);
    } finally {
      server.close().closeAllConnections();
    }
  });
});

describe('fetchAgentJson', () => {
  const WELL_KNOWN = `${SITE}/.well-known/agent.json`;
  const ask = (routes) => fetchAgentJson('shop.example', { fetch: fakeFetch(routes) });

  test('falls back to the root after a 404 only', async () => {
    const atRoot = { [`${SITE}/agent.json`]: manifestWith() };
    expect(await ask(atRoot)).toMatchObject({ valid: true, url: `${SITE}/agent.json`, manifest: { tier: 2 } });
    expect((await ask({ ...atRoot, [WELL_KNOWN]: status(500) })).outcome).toBe('error');
    expect((await ask({})).outcome).toBe('absent');
  });

  test('follows redirects within the origin only', async () => {
    expect((await ask({ [WELL_KNOWN]: redirectTo('/m'), [`${SITE}/m`]: manifestWith() })).valid).toBe(true);
    expect((await ask({ [WELL_KNOWN]: redirectTo('https://www.shop.example/m') })).outcome).toBe('refused');
  });

  test('a manifest may not speak for another host', async () => {
    const result = await ask({ [WELL_KNOWN]: manifestWith({}, { origin: 'other.example' }) });
    expect(result).toMatchObject({ outcome: 'found', valid: false, errors: [{ rule: 'origin-mismatch' }] });
  });
});
