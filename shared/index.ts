export { TributaryError } from './errors.ts';
export type { Finding } from './findings.ts';
