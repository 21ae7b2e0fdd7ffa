export type { Message, Protocol } from './rail.ts';
export { redactMessage } from './redact.ts';
export { storableKey } from './values.ts';
