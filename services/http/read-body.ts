import type { IncomingMessage } from 'node:http';
import { HttpError } from './problem.ts';

export const MAX_BODY_BYTES = 2 ** 20;

const tooLarge = (limit: number) =>
  new HttpError(413, 'too_large', `The body is larger than the limit of ${limit} bytes.`);

/** The exact bytes that were sent, which is what signatures cover. */
export function readBody(request: IncomingMessage, limit = MAX_BODY_BYTES): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const encoding = request.headers['content-encoding'];
    if (encoding && encoding !== 'identity') {
      return reject(
        new HttpError(415, 'unsupported_encoding', 'Send the body uncompressed, with no Content-Encoding.'),
      );
    }
    if (Number(request.headers['content-length']) > limit) return reject(tooLarge(limit));
    const cut = () => reject(new HttpError(400, 'incomplete_body', 'The connection closed before the body was whole.'));
    if (request.destroyed) return cut();
    const chunks: Buffer[] = [];
    let length = 0;
    request.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length <= limit) chunks.push(chunk);
      else if (length - chunk.length <= limit) reject(tooLarge(limit));
    });
    request.on('end', () => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)));
    request.on('error', cut);
  });
}
