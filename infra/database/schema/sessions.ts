export type SessionTables = object;

export const sessions = 'select';
