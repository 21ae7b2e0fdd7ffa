import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clusterFolder } from '../../../infra/private-postgres/cluster.ts';
import { dataDir, setting } from '../settings.ts';

/** Marks a folder as the demo's, and holds the seed of its tools' keys so that they earn from run to run. */
const SEED_FILE = 'demo-seed';

export interface DemoFolder {
  readonly path: string;
  /** Whether it is TRIBUTARY_DATA_DIR itself, to which the operator's master key then belongs. */
  readonly isGiven: boolean;
  readonly seed: string;
}

/** As the private database makes one. It would skip the .gitignore in a folder that the demo had made first. */
function makePrivateFolder(path: string): void {
  if (mkdirSync(path, { recursive: true, mode: 0o700 })) writeFileSync(join(path, '.gitignore'), '*\n');
}

/** TRIBUTARY_DATA_DIR, unless a database there is not the demo's; otherwise `demo` inside the data folder. */
export function openDemoFolder(): DemoFolder {
  const parent = dataDir();
  const holdsRealData = existsSync(clusterFolder(parent)) && !existsSync(join(parent, SEED_FILE));
  const isGiven = setting('TRIBUTARY_DATA_DIR') !== undefined && !holdsRealData;
  const path = isGiven ? parent : join(parent, 'demo');
  makePrivateFolder(parent);
  makePrivateFolder(path);
  const file = join(path, SEED_FILE);
  if (!existsSync(file)) writeFileSync(file, randomBytes(32).toString('hex'), { mode: 0o600 });
  return { path, isGiven, seed: readFileSync(file, 'utf8') };
}
