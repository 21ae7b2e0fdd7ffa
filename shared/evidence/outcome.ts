import type { ConstraintOutcome } from './types.ts';

export const PASSED: ConstraintOutcome = { status: 'passed' };
export const failed = (reason: string): ConstraintOutcome => ({ status: 'failed', reason });
export const unresolved = (reason: string): ConstraintOutcome => ({ status: 'unresolved', reason });
