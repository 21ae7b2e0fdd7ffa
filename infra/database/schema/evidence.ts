export type EvidenceTables = object;

export const evidence = 'select';
