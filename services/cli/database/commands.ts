import type { Command } from 'commander';
import { withJson } from '../options.ts';
import type { OutputOptions } from '../terminal.ts';

const WHICH = 'It uses DATABASE_URL, or else the private database in the data folder.';

export const reconcile = (command: Command) =>
  withJson(command)
    .description(`Work out every sale again and compare it with the books. Exits 1 on a difference. ${WHICH}`)
    .option('--merchant <id>', 'only this merchant')
    .action(async (options: OutputOptions) => (await import('./reconcile.ts')).reconcileBooks(options));

export const backup = (command: Command) =>
  withJson(command)
    .description(`Save one consistent snapshot, while the service runs or not. ${WHICH}`)
    .argument('<file>', 'the file to write, or - for standard output')
    .action(async (file: string, options: OutputOptions) => (await import('./backup.ts')).backup(file, options));

export const restore = (command: Command) =>
  withJson(command)
    .description(`Load a backup into an empty database. It needs the old master key as TRIBUTARY_MASTER_KEY. ${WHICH}`)
    .argument('<file>', 'a file from "tributary backup", or - for standard input')
    .action(async (file: string, options: OutputOptions) => (await import('./restore.ts')).restore(file, options));
