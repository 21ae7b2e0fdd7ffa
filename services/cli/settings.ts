// The few settings that commands read before, or without, loading the service's own configuration and zod with it.
import { resolve } from 'node:path';
import { defaultDataDir } from '../../infra/private-postgres/secrets.ts';

/** An empty setting counts as unset, as it does for the service. */
export const setting = (name: string): string | undefined => process.env[name]?.trim() || undefined;

export const dataDir = (): string => resolve(setting('TRIBUTARY_DATA_DIR') ?? defaultDataDir());
