import { once } from 'node:events';
import { createServer } from 'node:http';

/**
 * An HTTP server on a free port of 127.0.0.1. Each request is read whole, added to `requests` as
 * `{method, url, headers, body: Buffer}` and passed to `handler(request, response)`, which answers through Node's own
 * response object, or never does. Without a handler, every answer is an empty 200.
 */
export async function startLocalServer(handler = (_request, response) => response.end()) {
  const requests = [];
  let connections = 0;
  const server = createServer((incoming, response) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', () => {
      const { method, url, headers } = incoming;
      const request = { method, url, headers, body: Buffer.concat(chunks) };
      requests.push(request);
      handler(request, response);
    });
  });
  server.on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();

  return {
    url: `http://127.0.0.1:${port}`,
    port,
    requests,
    /** How many connections were ever accepted. */
    get connections() {
      return connections;
    },
    close() {
      const closed = new Promise((resolve) => server.close(() => resolve()));
      server.closeAllConnections();
      return closed;
    },
  };
}

export function sendJson(response, value, status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}
