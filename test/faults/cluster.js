// Two api and two worker processes on one PostgreSQL, with everything the faults need to get hold of.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { openPrivateDatabase } from '../../dist/private-postgres.js';
import { freePort, query, startRedis } from '../support/servers.js';
import { spawnService } from '../support/service.js';

/** Stands between the processes and PostgreSQL, so that their connections can be cut, refused or left hanging. */
async function startProxy(socketPath) {
  const sockets = new Set();
  let mode = 'open';
  const server = createServer({ noDelay: true }, (client) => {
    if (mode === 'refusing') return client.destroy();
    const upstream = connect(socketPath);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on('data', (chunk) => to.write(chunk)).on('error', () => {});
      from.on('close', () => (sockets.delete(from), to.destroy()));
      if (mode === 'hanging') from.pause();
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());
  return {
    port: server.address().port,
    cut,
    set(next) {
      mode = next;
      if (mode === 'refusing') cut();
      for (const socket of sockets) socket[mode === 'hanging' ? 'pause' : 'resume']();
    },
    stop: () => (server.close(), cut()),
  };
}

export async function startCluster(queue) {
  const folder = mkdtempSync(join(tmpdir(), 'tributary-faults-'));
  const database = await openPrivateDatabase(join(folder, 'data'), { settings: { max_connections: 250 } });
  const { host, port, user, database: name } = new pg.Client(database.url);
  const proxy = await startProxy(join(host, `.s.PGSQL.${port}`));
  const redisOptions = { port: await freePort(), dir: folder, appendOnly: true };
  const ports = [await freePort(), await freePort()];
  const env = {
    DATABASE_URL: `postgres://${user}@127.0.0.1:${proxy.port}/${name}`,
    TRIBUTARY_PUBLIC_URL: `http://127.0.0.1:${ports[0]}`,
    ...(queue === 'redis' && { REDIS_URL: `redis://127.0.0.1:${redisOptions.port}` }),
  };

  const cluster = {
    env,
    proxy,
    urls: ports.map((apiPort) => `http://127.0.0.1:${apiPort}`),
    /** Processes that ended although no fault ended them. */
    crashes: [],
    sql: (text) => query(database.url, text),
    postmasterPid: () => Number(readFileSync(join(folder, 'data/postgres/postmaster.pid'), 'utf8').split('\n')[0]),
    startRedis: async () => void (cluster.redis = await startRedis(redisOptions)),
    apis: ports.map((apiPort) => slot('api', { PORT: String(apiPort) })),
    workers: [slot('worker'), slot('worker')],
    async stop() {
      await Promise.all(slots.map((one) => one.kill()));
      await cluster.redis?.stop();
      proxy.stop();
      await database.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };

  function slot(role, more) {
    let expected;
    const self = {
      async start() {
        const service = (self.service = await spawnService({ role, env: { ...env, ...more } }));
        void service.exited.then(() => expected !== service && cluster.crashes.push(`${role}: ${service.stderr()}`));
      },
      kill: (signal = 'SIGKILL') => (expected = self.service)?.stop(signal),
    };
    return self;
  }

  const slots = [...cluster.apis, ...cluster.workers];
  try {
    if (queue === 'redis') await cluster.startRedis();
    // At once, on an empty database, as a deployment's first start does.
    await Promise.all(slots.map((one) => one.start()));
  } catch (error) {
    await cluster.stop();
    throw error;
  }
  return cluster;
}
