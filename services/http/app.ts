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
  const { config, log } = runtime;
  const agentDocument = agentDocumentOf(config.env, new Date());
  const refusals = new Refusals(runtime);
  const signatures = new SignatureChecker();
  const fairUse = new FairUse(config.env);
  return {
    ...runtime,
    queues,
    closing,
    agentDocument,
    refusals,
    signatures,
    fairUse,
    traffic: new Traffic(log),
    directory: new Directory(runtime),
    inbox: new MeteredInbox(runtime.quickDb, runtime.wake, fairUse),
    profileKeys: createProfileKeys(runtime.outbound),
    close: async () => void (await Promise.all([refusals.close(), signatures.close()])),
  };
}

/** What a route has to work with. */
export type App = Readonly<ReturnType<typeof openApp>>;
