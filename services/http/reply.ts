import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';

/** An answer that a route has put together itself. It is JSON unless its headers say otherwise. */
export class Reply {
  constructor(
    readonly status: number,
    readonly body: string | Buffer,
    readonly headers?: OutgoingHttpHeaders,
  ) {}

  static json(status: number, value: unknown, headers?: OutgoingHttpHeaders): Reply {
    return new Reply(status, JSON.stringify(value), headers);
  }

  static text(body: string): Reply {
    return new Reply(200, body, { 'content-type': 'text/plain; charset=utf-8' });
  }

  send(response: ServerResponse): void {
    if (this.status === 204) return void response.writeHead(204, this.headers).end();
    response.writeHead(this.status, {
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(this.body),
      'cache-control': 'no-store',
      'x-content-type-options': 'nosniff',
      ...((this.status === 503 || this.status === 429) && { 'retry-after': '1' }),
      ...this.headers,
    });
    response.end(this.body);
  }
}

export const NO_CONTENT = new Reply(204, '');
