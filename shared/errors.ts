/** Every refusal has a stable `code` that callers rely on, and a message that tells a person what to do next. */
export class TributaryError<Code extends string = string> extends Error {
  override readonly name: string = 'TributaryError';

  constructor(
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(error: unknown): string {
  // Node reports a refused connection to a name with several addresses as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}
