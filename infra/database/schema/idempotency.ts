export type IdempotencyTables = object;

export const idempotency = 'select';
