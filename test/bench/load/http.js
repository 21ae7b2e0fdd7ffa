import { once } from 'node:events';
import { createServer } from 'node:http';
import { Pool } from 'undici';

export const CONNECTIONS = 64;

/** `send({url, headers, body})` resolves to the reply's bytes, and rejects on anything but a 2xx. */
export function connect(url) {
  const { origin } = new URL(url);
  const pool = new Pool(origin, { connections: CONNECTIONS });
  const send = ({ url, headers, body }) =>
    new Promise((resolve, reject) => {
      const chunks = [];
      let status;
      const sent = {
        path: url.slice(origin.length),
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body,
      };
      pool.dispatch(sent, {
        onRequestStart() {},
        onResponseStart: (_controller, statusCode) => void (status = statusCode),
        onResponseData: (_controller, chunk) => void chunks.push(chunk),
        onResponseEnd() {
          const reply = Buffer.concat(chunks);
          if (status < 300) resolve(reply);
          else reject(new Error(`${status}: ${reply}`));
        },
        onResponseError: (_controller, error) => reject(error),
      });
    });
  return { send, close: () => pool.close() };
}

/** Runs `work` on every connection, again and again, until it returns false. */
export const onEveryConnection = (work) =>
  Promise.all(
    Array.from({ length: CONNECTIONS }, async () => {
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
