export {
  commercePreflightFromManifest,
  generateCommerceReceiptFromIntent,
  PreflightRefusal,
  type PreflightOptions,
  type ReceiptOptions,
} from './bridge.ts';
export { verifyDelegationChain, type Chain, type ChainOptions, type Link } from './chain.ts';
export { offerFromIntent, type PurchaseOptions } from './intent-offer.ts';
export { offerFromCapability, type Offer } from './offer.ts';
export { runGates, type LedgerState, type Preflight } from './preflight.ts';
export { verifyCommerceReceipt, type ReceiptCheck, type ReceiptFacts } from './receipt.ts';
