import { messageOf, TributaryError } from '../../../shared/errors.ts';
import { decodeUtf8, isObject, parseJson } from '../../../shared/json.ts';
import { ApiError } from '../../client/errors.ts';
import { EXIT } from '../exit.ts';
import { unexpectedShape } from '../input.ts';
import { linesOf, type Line } from '../lines.ts';
import { merchantClient, type RemoteOptions } from '../remote/connect.ts';
import { counted, print, show } from '../terminal.ts';
import { openPoster } from './poster.ts';
import { openProgress } from './progress.ts';
import { recordTarget, webhookTarget, type Outgoing, type Target } from './targets.ts';

export interface ImportOptions extends RemoteOptions {
  readonly concurrency: number;
}

interface Report {
  accepted: number;
  readonly refused: { line: number; code: string; reason: string }[];
}

/** The service's own limit on a body. */
const MAX_LINE_BYTES = 2 ** 20;
const MAX_LISTED = 100;

const ONE_PER_LINE = 'JSON Lines, with one object on each line';

/** Otherwise the lines of such a file that happen to be whole objects would be imported, and the rest refused. */
function checkFirstLine(file: string, { bytes }: Line): void {
  const start = bytes.toString('utf8', 0, 1_000).trim();
  if (start.startsWith('[')) {
    throw unexpectedShape(file, `${ONE_PER_LINE}, not a JSON array. Convert it with: jq -c '.[]'`);
  }
  if (bytes.includes('}\r{')) {
    throw unexpectedShape(file, `${ONE_PER_LINE}, and LF or CRLF after it, not CR. Convert it with: jq -c .`);
  }
  if (start === '{') throw unexpectedShape(file, `${ONE_PER_LINE}, not indented JSON. Convert it with: jq -c .`);
}

function prepare(target: Target, { bytes }: Line): Outgoing {
  if (bytes.length > MAX_LINE_BYTES) throw new TributaryError('too_large', 'The line is over the limit of 1 MiB.');
  const text = decodeUtf8(bytes);
  const value = parseJson(text);
  if (!isObject(value)) throw new TributaryError('not_an_object', 'The line must be a JSON object.');
  return target.prepare(value, text);
}

/** Any other refusal, such as of the token, would meet every line alike. */
const concernsTheLine = (error: unknown) =>
  error instanceof ApiError && (error.status === 400 || error.status === 413 || error.status === 422);

async function sendLines(file: string, target: Target, concurrency: number, report: Report): Promise<void> {
  const poster = openPoster(target, concurrency);
  const progress = await openProgress(file);
  let [count, inFlight] = [0, 0];
  let failure: Error | undefined;
  let onAnswer = () => {};

  function refuse({ number }: Line, error: unknown): void {
    const code = error instanceof TributaryError ? String(error.code) : 'unreadable';
    report.refused.push({ line: number, code, reason: messageOf(error) });
  }

  async function post(line: Line, body: string): Promise<void> {
    inFlight++;
    try {
      await poster.post(body);
      report.accepted++;
    } catch (error) {
      if (concernsTheLine(error)) refuse(line, error);
      else failure ??= error as Error;
    }
    inFlight--;
    onAnswer();
  }

  async function untilFewerThan(limit: number): Promise<void> {
    while (inFlight >= limit && !failure) await new Promise<void>((resolve) => (onAnswer = resolve));
    if (failure) throw failure;
  }

  try {
    for await (const line of linesOf(file, MAX_LINE_BYTES)) {
      if (count++ === 0) checkFirstLine(file, line);
      progress?.update(line.offset, count);
      let outgoing: Outgoing;
      try {
        outgoing = prepare(target, line);
      } catch (error) {
        refuse(line, error);
        continue;
      }
      await untilFewerThan(outgoing.inOrder ? 1 : concurrency);
      void post(line, outgoing.body);
      if (outgoing.inOrder) await untilFewerThan(1);
    }
    // What a failed export leaves.
    if (count === 0) throw unexpectedShape(file, `${ONE_PER_LINE}, but it is empty`);
    await untilFewerThan(1);
  } finally {
    progress?.stop();
    await poster.close();
  }
}

function printReport({ accepted, refused }: Report): void {
  for (const { line, reason } of refused.slice(0, MAX_LISTED)) print(`line ${line}: ${reason}`);
  if (refused.length > MAX_LISTED) print(`… and ${refused.length - MAX_LISTED} more, which --json lists.`);
  print(`Imported ${counted(accepted, 'line')} and refused ${refused.length}.`);
}

export async function importFile(kind: 'records' | 'webhooks', file: string, options: ImportOptions): Promise<void> {
  const client = await merchantClient(options);
  const target = kind === 'records' ? await recordTarget(client) : webhookTarget(client);
  const report: Report = { accepted: 0, refused: [] };
  try {
    await sendLines(file, target, options.concurrency, report);
  } catch (error) {
    if (error instanceof Error && report.accepted > 0) {
      error.message += `\nThe import stopped after ${counted(report.accepted, 'line')}. It is safe to run it again.`;
    }
    throw error;
  }
  report.refused.sort((a, b) => a.line - b.line);
  if (report.refused.length > 0) process.exitCode = EXIT.refused;
  show(options, report, printReport);
}
