#!/usr/bin/env node
import { Command, Option } from 'commander';
import type { Role } from '../../infra/config.ts';
import { messageOf } from '../../shared/errors.ts';

const program = new Command('tributary').description('Works out who contributed to a sale, and what each is owed.');

program
  .command('serve')
  .description('run the service')
  .addOption(new Option('--role <role>', 'what this process does').choices(['all', 'api', 'worker']).default('all'))
  .action(async ({ role }: { role: Role }) => {
    const { readEnvironment } = await import('../../infra/config.ts');
    const { startService } = await import('./serve/start-service.ts');
    const { runUntilSignalled } = await import('./serve/until-signalled.ts');
    await runUntilSignalled(await startService(readEnvironment(), role));
  });

try {
  await program.parseAsync();
} catch (error) {
  console.error(`tributary: ${messageOf(error)}`);
  process.exit(1);
}
