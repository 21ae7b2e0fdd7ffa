import type { Command } from 'commander';
import { wholeNumber } from '../options.ts';
import { forMerchant } from '../remote/connect.ts';
import type { ImportOptions } from './import-file.ts';

const KINDS = {
  records: 'log signed atrib records; do this before the webhooks, so that each sale finds all of its records',
  webhooks: 'take in past webhooks or receipts, each bare or as {body, headers?, context_id?, order_key?, …}',
};

export function importCommand(command: Command): void {
  command.description('Import a JSON Lines file. Running it again changes nothing. Exits 1 if any line was refused.');
  for (const kind of ['records', 'webhooks'] as const) {
    forMerchant(command.command(kind))
      .description(KINDS[kind])
      .argument('<file>', 'one JSON object per line, or - for standard input')
      .option('--concurrency <count>', 'how many lines to send at once', wholeNumber(1, 512), 64)
      .action(async (file: string, options: ImportOptions) =>
        (await import('./import-file.ts')).importFile(kind, file, options),
      );
  }
}
