import { parentPort } from 'node:worker_threads';
import { runChecks } from './signature-batch.ts';

parentPort?.on('message', (batch: ArrayBuffer) => parentPort?.postMessage(runChecks(batch)));
