export { checkAgentDocument, type AgentCheck } from './agent-check.ts';
export type { AgentDocument, AgentRule } from './agent-document.ts';
export type { AgentJsonManifest } from './agent-json-schema.ts';
export { checkAgentJson, ManifestError, parseAgentJson, type ManifestCheck } from './agent-json.ts';
export { createDid, didDocument, publicKeyFromDid, resolveDid, resolveKey, senderId, type ResolvedDid } from './did.ts';
export { fetchAgentDocument, fetchAgentJson, type AgentDocumentResult, type AgentJsonResult } from './discovery.ts';
export type { Fetch, FetchOptions } from './fetch-json.ts';
export { DidError } from './key-encoding.ts';
export type { Problem } from './problems.ts';
