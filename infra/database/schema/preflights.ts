export type PreflightTables = object;

export const preflights = 'select';
