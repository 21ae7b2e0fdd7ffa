import { once } from 'node:events';
import { createServer } from 'node:http';
import { createConnection } from 'node:net';

/** A request's bytes, made before the clock starts. */
export function post(url, body, headers = {}) {
  const { host, pathname } = new URL(url);
  const all = { host, 'content-type': 'application/json', 'content-length': Buffer.byteLength(body), ...headers };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`POST ${pathname} HTTP/1.1\r\n${lines.join('')}\r\n${body}`);
}

/**
 * `send(request)` resolves to the reply's body, and rejects on anything but a 2xx. It is plain sockets, one request
 * at a time on each, because the load shares its cores with what it measures.
 */
export function connect(url) {
  const { hostname: host, port } = new URL(url);
  const idle = new Set();

  function open() {
    const socket = createConnection({ host, port, noDelay: true });
    let received;
    socket.on('data', (chunk) => {
      received = received ? Buffer.concat([received, chunk]) : chunk;
      const bodyAt = received.indexOf('\r\n\r\n') + 4;
      const head = received.toString('latin1', 0, bodyAt);
      if (bodyAt < 4 || received.length < bodyAt + Number(/content-length: (\d+)/i.exec(head)[1])) return;
      const body = received.subarray(bodyAt);
      received = undefined;
      idle.add(socket);
      if (head.startsWith('HTTP/1.1 2')) socket.waiting.resolve(body);
      else socket.waiting.reject(new Error(`${head}${body}`));
    });
    return socket
      .on('error', () => {})
      .on('close', () => idle.delete(socket) || socket.waiting.reject(new Error('The connection closed.')));
  }

  const send = (request) =>
    new Promise((resolve, reject) => {
      const [socket = open()] = idle;
      idle.delete(socket);
      socket.waiting = { resolve, reject };
      socket.write(request);
    });
  return { send };
}

/** Runs `work` on every connection, again and again, until it returns false. */
export const onEveryConnection = (work, connections = 64) =>
  Promise.all(
    Array.from({ length: connections }, async () => {
      while ((await work()) !== false);
    }),
  );

/** A subscriber that answers at once, or never. Unlike the tests' own, it keeps nothing. */
export async function listen(onDelivery, { hang = false } = {}) {
  const server = createServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      if (!hang) response.end();
      onDelivery({ headers: request.headers, body: Buffer.concat(chunks) });
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/`, close: () => server.close().closeAllConnections() };
}
