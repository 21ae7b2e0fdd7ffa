// npm run test:faults [-- --seed N --rounds N --queue postgres|redis --short]. A round is every fault once, shuffled.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { audit } from './audit.js';
import { startCluster } from './cluster.js';
import { faultsFor } from './faults.js';
import { startTraffic } from './traffic.js';

const { values: options } = parseArgs({
  options: {
    seed: { type: 'string', default: String(Date.now()) },
    rounds: { type: 'string', default: '3' },
    queue: { type: 'string', multiple: true, default: ['postgres', 'redis'] },
    short: { type: 'boolean', default: false },
  },
});

/** `pick(n)` gives a number below n. The seed fixes the faults and their pauses; the machine decides the rest. */
function seeded(name) {
  let drawn = 0;
  return (below) => createHash('sha256').update(`${options.seed} ${name} ${drawn++}`).digest().readUInt32BE() % below;
}

async function runOn(queue) {
  const pick = seeded(queue);
  const cluster = await startCluster(queue);
  try {
    const traffic = await startTraffic(cluster, seeded('traffic'));
    let faults = 0;
    for (let round = 0; round < Number(options.rounds); round++) {
      for (const left = Object.entries(faultsFor(queue)); left.length > 0; faults++) {
        const [[name, inflict]] = left.splice(pick(left.length), 1);
        await sleep(300 + pick(options.short ? 500 : 3_000));
        console.error(`${queue}: ${name}`);
        await inflict({ cluster, pick, probe: traffic.probe, short: options.short });
      }
    }
    await traffic.stop();
    return { queue, seed: options.seed, faults, ...(await audit(cluster, traffic)) };
  } finally {
    await cluster.stop();
  }
}

for (const queue of options.queue) console.log(JSON.stringify(await runOn(queue)));
process.exit(0);
