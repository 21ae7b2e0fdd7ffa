import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { sendJson } from './local-server.js';
import { startService } from './service.js';

const PRELOAD = pathToFileURL(join(import.meta.dirname, 'map-test-names.js'));

/** One https server on loopback for every name under sites.test, with a throw-away certificate. */
async function startSites() {
  const folder = mkdtempSync(join(tmpdir(), 'tributary-sites-'));
  const [key, cert] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const options = '-x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=sites.test'.split(' ');
  const names = ['-addext', 'subjectAltName=DNS:*.sites.test'];
  execFileSync('openssl', ['req', ...options, ...names, '-keyout', key, '-out', cert], { stdio: 'pipe' });

  const pages = new Map();
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, ({ headers, url }, response) => {
    const site = pages.get(headers.host);
    site?.requests.push({ url, at: Date.now() });
    const page = site?.pages[url];
    if (typeof page === 'function') page(response);
    else sendJson(response, page ?? {}, page ? 200 : 404);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    env: { NODE_EXTRA_CA_CERTS: cert, NODE_OPTIONS: `--import=${PRELOAD}`, TEST_SITES_PORT: server.address().port },
    /** A new domain. Its `pages` map each path to a JSON document, or to a function that answers. */
    addSite(served = {}) {
      const domain = `site-${pages.size}.sites.test`;
      pages.set(domain, { domain, url: `https://${domain}`, pages: served, requests: [] });
      return pages.get(domain);
    },
    close() {
      server.close().closeAllConnections();
      rmSync(folder, { recursive: true });
    },
  };
}

/** As `useService`, for a service that can reach the domains made by its `addSite` and no others. */
export function useServiceWithSites(env) {
  const service = {};
  let sites;
  beforeAll(async () => {
    sites = await startSites();
    Object.assign(service, await startService({ env: { ...sites.env, ...env } }), { addSite: sites.addSite });
  });
  afterAll(async () => {
    await service.close?.();
    sites?.close();
  });
  return service;
}
