import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { messageOf, TributaryError } from '../../shared/errors.ts';
import { forTerminal } from '../../shared/terminal-text.ts';
import { show, print, type OutputOptions } from './terminal.ts';

export interface FileOptions extends OutputOptions {
  readonly output?: string;
}

export const OUTPUT_OPTION = ['-o, --output <file>', 'write it here rather than to standard output'] as const;

/** Saves a reply's exact bytes. A file appears whole or not at all, and a terminal gets only what is safe on one. */
export async function saveReply(response: Response, options: FileOptions): Promise<void> {
  const { output = '-' } = options;
  if (output === '-') {
    if (!process.stdout.isTTY) return pipeline(response.body!, process.stdout, { end: false });
    const lines = (await response.text()).trimEnd().split(/\r?\n/);
    return void process.stdout.write(`${lines.map(forTerminal).join('\n')}\n`);
  }
  const draft = `${output}.${process.pid}.partial`;
  try {
    await pipeline(response.body!, createWriteStream(draft));
    await rename(draft, output);
  } catch (cause) {
    await rm(draft, { force: true });
    throw new TributaryError('unwritable_output', `Cannot write ${output}: ${messageOf(cause)}`, { cause });
  }
  show(options, { file: output }, () => print(`Wrote ${output}.`));
}
