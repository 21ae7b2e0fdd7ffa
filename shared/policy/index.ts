export { resolveFloors } from './floors.ts';
export { negotiate, type NegotiatingCreator, type NegotiationInput } from './negotiate.ts';
export { hasValidRecordId, policyRecordId, policyRecordSchema, type PolicyRecord } from './policy-record.ts';
export { DEFAULT_POLICY, policySchema, policyWarnings, readPolicy, type Policy } from './policy.ts';
