export { detectInDetail, detectTransaction } from './detect.ts';
export type { DetailedDetection, DetectedProtocol, TransactionDetection } from './detect.ts';
