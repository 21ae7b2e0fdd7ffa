// The package's `tributary-pipeline/client`. It takes nothing but types from the server.
export { signerFromSeed, type Signer } from '../../shared/ed25519.ts';
export { TributaryError } from '../../shared/errors.ts';
export type { List, Page, PageQuery, ClientOptions } from './connection.ts';
export { ApiError } from './errors.ts';
export * from './submit-record.ts';
