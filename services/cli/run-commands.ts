import { Option, type Command } from 'commander';
import type { Role } from '../../infra/config.ts';

export const serve = (command: Command) =>
  command
    .description('Run the service. Its settings come from the environment, and it logs JSON lines.')
    .addOption(new Option('--role <role>', 'what this process does').choices(['all', 'api', 'worker']).default('all'))
    .action(async ({ role }: { role: Role }) => {
      const { readEnvironment } = await import('../../infra/config.ts');
      const { startService } = await import('./serve/start-service.ts');
      const { runUntilSignalled } = await import('./serve/until-signalled.ts');
      await runUntilSignalled(await startService(readEnvironment(), role));
    });
