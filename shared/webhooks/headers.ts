// Apart from scheme.ts, so that a command that only signs does not load zod.
export const ACP_SIGNATURE_HEADER = 'Merchant-Signature';
export const UCP_SIGNATURE_HEADER = 'Request-Signature';
