export type { Message } from '../rails/rail.ts';
export { orderKeysOf, type Purchase, type SaleFacts } from './facts.ts';
export { joinFacts, linkFacts, namedFacts, suppliedFacts } from './merchant-facts.ts';
export { mergeFacts } from './merge.ts';
export { factsOfMessage, type ReceivedMessage } from './message-facts.ts';
export { delegationOf, withPurchases } from './purchases.ts';
export { refundsPrint } from './refunds.ts';
export { readStatuses, statusMapOf, type StatusReading } from './standing.ts';
export { type SaleSummary, summarize, type SummaryOptions } from './summarize.ts';
