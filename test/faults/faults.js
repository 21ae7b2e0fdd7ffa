// Each fault does its damage, checks what must hold meanwhile, and undoes it. `probe` sends one webhook, once.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { until } from '../support/service.js';

/** Longer than a job's lock, a delivery's lease and the time a transaction may stay idle. */
const PAST_EVERY_LOCK_MS = 35_000;

const accepting = (probe) => until(async () => (await probe()) === 200, 60_000);

async function redisCall({ cluster }, ...command) {
  const redis = new Redis(cluster.redis.url);
  await redis.call(...command).finally(() => redis.disconnect());
}

async function killAndRestart(slot) {
  await slot.kill();
  await slot.start();
}

async function cutOff({ cluster, probe, pick }, mode) {
  cluster.proxy.set(mode);
  assert.equal(await probe(), 503, `a webhook gets 503 while the database is ${mode}`);
  await sleep(pick(1_500));
  cluster.proxy.set('open');
  await accepting(probe);
}

const ON_ANY_QUEUE = {
  'api killed': ({ cluster, pick }) => killAndRestart(cluster.apis[pick(2)]),
  'worker killed': ({ cluster, pick }) => killAndRestart(cluster.workers[pick(2)]),
  async 'Postgres killed'({ cluster, probe }) {
    const pid = cluster.postmasterPid();
    // Stopped first, so that it starts no backend between the listing and the kill.
    process.kill(pid, 'SIGSTOP');
    const table = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n');
    const backends = table.map((row) => row.trim().split(/\s+/).map(Number)).filter(([, parent]) => parent === pid);
    for (const [victim] of [...backends, [pid]]) process.kill(victim, 'SIGKILL');
    await accepting(probe);
  },
  'Postgres unreachable': (run) => cutOff(run, 'refusing'),
  'Postgres hanging': (run) => cutOff(run, 'hanging'),
  async 'connections cut'(run) {
    run.cluster.proxy.cut();
    if (run.cluster.redis) await redisCall(run, 'client', 'kill', 'type', 'normal');
    await accepting(run.probe);
  },
  async 'worker frozen'({ cluster, pick, short }) {
    const { child } = cluster.workers[pick(2)].service;
    child.kill('SIGSTOP');
    await sleep(short ? 2_000 : PAST_EVERY_LOCK_MS);
    child.kill('SIGCONT');
  },
};

async function redisOutage({ cluster, probe, pick }, stop) {
  await accepting(probe);
  await stop(cluster.redis);
  await sleep(500 + pick(1_500));
  assert.equal(await probe(), 200, 'ingestion continues while Redis is down');
  await cluster.startRedis();
}

const ON_REDIS = {
  'Redis stopped': (run) => redisOutage(run, (redis) => redis.stop()),
  'Redis killed': (run) => redisOutage(run, (redis) => (redis.process.kill('SIGKILL'), redis.stop())),
  'Redis emptied': (run) => redisCall(run, 'flushall'),
};

export const faultsFor = (queue) => ({ ...ON_ANY_QUEUE, ...(queue === 'redis' && ON_REDIS) });
