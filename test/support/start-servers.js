import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { startRedis } from './servers.js';
import stopServers from './stop-servers.js';

const root = join(import.meta.dirname, '../..');

export default async function startServers() {
  // Service tests run the built command.
  execFileSync(process.execPath, ['infra/build.js'], { cwd: root, stdio: 'inherit' });
  const { openPrivateDatabase } = await import(join(root, 'dist/private-postgres.js'));

  const folder = mkdtempSync(join(tmpdir(), 'tributary-test-'));
  const stops = [() => rmSync(folder, { recursive: true, force: true })];
  globalThis.testServerStops = stops;
  // Jest skips its teardown when interrupted, and a terminal's signals do not reach the private database.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => stopServers().finally(() => process.kill(process.pid, signal)));
  }

  try {
    const postgres = await openPrivateDatabase(join(folder, 'data'), { settings: { max_connections: 300 } });
    stops.push(postgres.stop);
    const redis = await startRedis();
    stops.push(redis.stop);
    process.env.PATH += delimiter + join(root, '.tools/bin');
    process.env.TRIBUTARY_TEST_DIR = folder;
    process.env.TRIBUTARY_TEST_POSTGRES_URL = postgres.url;
    process.env.TRIBUTARY_TEST_REDIS_URL = redis.url;
  } catch (error) {
    await stopServers();
    throw error;
  }
}
