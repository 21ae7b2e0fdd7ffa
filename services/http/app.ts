import { connectDatabase } from '../../infra/database/connect.ts';
import { createProfileKeys } from '../../infra/outbound/index.ts';
import type { Queues } from '../../infra/queues/queues.ts';
import type { Runtime } from '../../infra/runtime.ts';
import { Refusals } from '../ingest/refusals.ts';
import { SignatureChecker } from '../ingest/signature-checker.ts';
import { agentDocumentOf } from '../operations/agent-document.ts';
import { Directory } from './directory.ts';
import { FairUse, MeteredInbox } from './fair-use.ts';
import { Traffic } from './traffic.ts';

export function openApp(runtime: Runtime, queues: Queues, closing: AbortSignal) {
  const { config, log, vault } = runtime;
  const agentDocument = agentDocumentOf(config.env, new Date());
  const refusals = new Refusals(runtime);
  const signatures = new SignatureChecker();
  const fairUse = new FairUse(config.env);
  // One connection each for the inbox, merchants and tokens, so that ingestion never waits behind anyone's reads.
  const ingestionDb = connectDatabase(config.databaseUrl, log, 3);
  return {
    ...runtime,
    queues,
    closing,
    agentDocument,
    refusals,
    signatures,
    fairUse,
    traffic: new Traffic(log),
    directory: new Directory({ db: ingestionDb, vault }),
    inbox: new MeteredInbox(ingestionDb, runtime.wake, fairUse),
    profileKeys: createProfileKeys(runtime.outbound),
    close: async () => void (await Promise.all([refusals.close(), signatures.close(), ingestionDb.destroy()])),
  };
}

/** What a route has to work with. */
export type App = Readonly<ReturnType<typeof openApp>>;
