import { errors, type Dispatcher } from 'undici';
import { messageOf, TributaryError } from '../../shared/errors.ts';

type Headers = Record<string, string | string[] | undefined>;

export interface RequestOptions {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: Buffer | string;
  /** For the whole exchange, from the name lookup to the last byte. 10 s unless given. */
  readonly timeoutMs?: number;
  /** Of the reply's body. 1 MiB unless given. */
  readonly maxBytes?: number;
  /** Keep the first `maxBytes` of a longer reply instead of failing. */
  readonly truncate?: boolean;
  readonly signal?: AbortSignal;
}

export interface Reply {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

const DEFAULT_TIMEOUT_MS = 10_000;
const DEFAULT_MAX_BYTES = 1024 * 1024;

/** Reading this much past an excerpt is cheaper than the new connection that hanging up would cost. */
const DRAIN_BYTES = 64 * 1024;

/** One request and its reply, on undici's lowest interface: no stream and no AbortController for each delivery. */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly maxBytes: number;
  private readonly deadline: NodeJS.Timeout;
  private readonly onAbort?: () => void;
  private readonly chunks: Buffer[] = [];
  private received = 0;
  private status = 0;
  private headers: Headers = {};
  private controller?: Dispatcher.DispatchController;
  private settled = false;

  constructor(
    private readonly host: string,
    private readonly options: RequestOptions,
    private readonly resolve: (reply: Reply) => void,
    private readonly reject: (reason: unknown) => void,
  ) {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, maxBytes = DEFAULT_MAX_BYTES, signal } = options;
    this.maxBytes = maxBytes;
    this.deadline = setTimeout(() => {
      this.fail(new TributaryError('timeout', `${host} did not finish answering within ${timeoutMs} ms.`));
    }, timeoutMs);
    if (signal) {
      this.onAbort = () => this.fail(signal.reason);
      signal.addEventListener('abort', this.onAbort);
    }
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    // The caller gave up while the connection was being made, so the request must not go out.
    if (this.settled) this.hangUp();
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: Headers): void {
    this.status = status;
    this.headers = headers;
    const hasBody = this.options.method !== 'HEAD' && status !== 304;
    if (hasBody && !this.options.truncate && Number(headers['content-length']) > this.maxBytes) this.failTooLarge();
  }

  onResponseData(_controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.received < this.maxBytes) this.chunks.push(chunk);
    this.received += chunk.length;
    if (this.received <= this.maxBytes) return;
    if (!this.options.truncate) return this.failTooLarge();
    this.answer();
    if (this.received > this.maxBytes + DRAIN_BYTES) this.hangUp();
  }

  onResponseEnd(): void {
    clearTimeout(this.deadline);
    this.answer();
  }

  onResponseError(_controller: Dispatcher.DispatchController, cause: Error): void {
    clearTimeout(this.deadline);
    if (!this.settle()) return;
    if (cause instanceof TributaryError) return this.reject(cause);
    const code = cause instanceof errors.ConnectTimeoutError ? 'timeout' : 'unreachable';
    this.reject(new TributaryError(code, `The request to ${this.host} failed: ${messageOf(cause)}`, { cause }));
  }

  /** True for the first caller only. */
  private settle(): boolean {
    if (this.settled) return false;
    this.settled = true;
    if (this.onAbort) this.options.signal?.removeEventListener('abort', this.onAbort);
    return true;
  }

  private answer(): void {
    if (!this.settle()) return;
    const body = Buffer.concat(this.chunks, Math.min(this.received, this.maxBytes));
    this.resolve({ status: this.status, headers: this.headers, body });
  }

  private failTooLarge(): void {
    const message = `The reply from ${this.host} is larger than the limit of ${this.maxBytes} bytes.`;
    this.fail(new TributaryError('response_too_large', message));
  }

  private fail(reason: unknown): void {
    if (this.settle()) this.reject(reason);
    this.hangUp();
  }

  private hangUp(): void {
    clearTimeout(this.deadline);
    this.controller?.abort(new errors.RequestAbortedError());
  }
}
