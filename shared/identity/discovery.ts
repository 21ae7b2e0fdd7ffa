import { checkAgentDocument, type AgentCheck } from './agent-check.ts';
import type { AgentDocument } from './agent-document.ts';
import { checkAgentJson, MAX_MANIFEST_BYTES, type ManifestCheck } from './agent-json.ts';
import { cleanUrlHost, isDomain, isSameDomain, normalizeDomain } from './domain.ts';
import { fetchFailure, fetchJson, type FetchFailure, type FetchOptions } from './fetch-json.ts';

interface Found {
  readonly outcome: 'found';
  /** Where the document was read, after any redirects. */
  readonly url: string;
}

export type AgentDocumentResult =
  | FetchFailure
  | (Found & AgentCheck & ({ valid: true; document: AgentDocument } | { valid: false; document: unknown }));

export type AgentJsonResult = FetchFailure | (Found & ManifestCheck);

const TIMEOUT_MS = 5000;

const notADomain = (text: string) =>
  fetchFailure('refused', text, 'Give a domain such as example.com, with no scheme, port or path.');

/** Fetches and checks a domain's agent/1 document. Never rejects. */
export async function fetchAgentDocument(requested: string, options: FetchOptions = {}): Promise<AgentDocumentResult> {
  const domain = normalizeDomain(requested);
  if (!isDomain(domain)) return notADomain(requested);
  const fetched = await fetchJson(`https://${domain}/.well-known/agent`, {
    fetch: options.fetch,
    timeoutMs: options.timeoutMs ?? TIMEOUT_MS,
    maxBytes: 65_536,
    mayRedirectTo: (target) => isSameDomain(cleanUrlHost(target.href) ?? '', domain),
  });
  if (fetched.outcome !== 'found') return fetched;
  const { valid, errors } = checkAgentDocument(fetched.document, { domain });
  return valid
    ? { ...fetched, valid, errors, document: fetched.document as AgentDocument }
    : { ...fetched, valid, errors };
}

/** Fetches and checks a domain's agent.json, from the root if the well-known path is a 404. Never rejects. */
export async function fetchAgentJson(requested: string, options: FetchOptions = {}): Promise<AgentJsonResult> {
  const domain = normalizeDomain(requested);
  if (!isDomain(domain)) return notADomain(requested);
  const origin = `https://${domain}`;
  const rules = {
    fetch: options.fetch,
    timeoutMs: options.timeoutMs ?? TIMEOUT_MS,
    maxBytes: MAX_MANIFEST_BYTES,
    mayRedirectTo: (target: URL) => target.origin === origin,
  };
  let fetched = await fetchJson(`${origin}/.well-known/agent.json`, rules);
  if (fetched.outcome === 'absent' && fetched.status === 404) fetched = await fetchJson(`${origin}/agent.json`, rules);
  if (fetched.outcome !== 'found') return fetched;
  return { outcome: 'found', url: fetched.url, ...checkAgentJson(fetched.document, { domain }) };
}
