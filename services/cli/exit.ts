import { messageOf, TributaryError } from '../../shared/errors.ts';
import { forTerminal } from '../../shared/terminal-text.ts';
import { ApiError } from '../client/errors.ts';
import { jsonText } from './terminal.ts';

export const EXIT = { ok: 0, refused: 1, absent: 2, unreachable: 3, notAllowed: 4, usage: 64 } as const;

export const EXIT_HELP = `
Exit codes:
  0   done, or valid
  1   a check failed, or the input was refused
  2   there is no such thing
  3   the service cannot be reached, or cannot answer now
  4   the token is missing or was refused
  64  the command line is wrong

Every command has --help. Those that print a result take --json, and a FILE of - is standard input.`;

const EXIT_OF_CODE = new Map<string, number>([
  ['usage', EXIT.usage],
  ['not_found', EXIT.absent],
  ['unreachable', EXIT.unreachable],
  ['no_token', EXIT.notAllowed],
  ['invalid_token', EXIT.notAllowed],
]);

export const usageError = (message: string) => new TributaryError('usage', message);

const codeOf = (error: unknown): string => (error instanceof TributaryError ? String(error.code) : 'failed');

function exitCodeOf(error: unknown): number {
  if (error instanceof ApiError) {
    if (error.code.startsWith('http_') || error.status >= 500 || error.status === 429) return EXIT.unreachable;
    if (error.status === 401 || error.status === 403) return EXIT.notAllowed;
  }
  return EXIT_OF_CODE.get(codeOf(error)) ?? EXIT.refused;
}

/** Reports on standard error and ends the process, whatever is still open. */
export function fail(error: unknown): void {
  const message = messageOf(error);
  const report = process.argv.includes('--json')
    ? jsonText({ error: { code: codeOf(error), message } })
    : `tributary: ${message.split('\n').map(forTerminal).join('\n  ')}`;
  process.exitCode = exitCodeOf(error);
  process.stderr.write(`${report}\n`, () => process.exit());
}
