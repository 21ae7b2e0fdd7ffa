import { Inbox } from '../../infra/inbox.ts';
import { createProfileKeys } from '../../infra/outbound/index.ts';
import type { Queues } from '../../infra/queues/queues.ts';
import type { Runtime } from '../../infra/runtime.ts';
import { Refusals } from '../ingest/refusals.ts';
import { SignatureChecker } from '../ingest/signature-checker.ts';
import { Directory } from './directory.ts';

export function openApp(runtime: Runtime, queues: Queues, closing: AbortSignal) {
  const refusals = new Refusals(runtime);
  const signatures = new SignatureChecker();
  return {
    ...runtime,
    queues,
    closing,
    refusals,
    signatures,
    directory: new Directory(runtime),
    inbox: new Inbox(runtime.db, runtime.wake),
    profileKeys: createProfileKeys(runtime.outbound),
    close: async () => void (await Promise.all([refusals.close(), signatures.close()])),
  };
}

/** What a route has to work with. */
export type App = Readonly<ReturnType<typeof openApp>>;
