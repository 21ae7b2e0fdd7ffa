import { parentPort, workerData } from 'node:worker_threads';
import type { Config } from '../../infra/config.ts';
import { connectDatabase } from '../../infra/database/connect.ts';
import { openLogIdentity, type LogIdentity } from '../../infra/log/identity.ts';
import { createLogger } from '../../infra/logger.ts';
import { Vault } from '../../infra/vault.ts';
import { messageOf } from '../../shared/errors.ts';
import { asHttpError } from '../http/problem.ts';
import '../routes.ts';
import { TASKS, type TaskAnswer, type TaskRequest } from './task.ts';

const { config, connections } = workerData as { config: Config; connections: number };
const db = connectDatabase(config.databaseUrl, createLogger(config.env), connections);
const vault = new Vault(config.masterKey);
let logIdentity: LogIdentity | undefined;

async function answer({ id, name, input }: TaskRequest): Promise<TaskAnswer> {
  try {
    logIdentity ??= await openLogIdentity(db, vault, config.publicUrl);
    const result = await TASKS.get(name)!.run({ config, db, vault, logIdentity }, input);
    // Never a Buffer as it is: it may share its memory with others, which a transfer would take along.
    const isBytes = result instanceof Uint8Array;
    return { id, bytes: isBytes ? new Uint8Array(result) : new TextEncoder().encode(JSON.stringify(result)) };
  } catch (error) {
    const { status, code, message, errors } = asHttpError(error);
    if (status !== 500) return { id, refusal: { status, code, message, errors } };
    return { id, fault: error instanceof Error ? error : new Error(messageOf(error)) };
  }
}

parentPort?.on('message', (request: TaskRequest) => {
  void answer(request).then((reply) => parentPort?.postMessage(reply, 'bytes' in reply ? [reply.bytes.buffer] : []));
});
