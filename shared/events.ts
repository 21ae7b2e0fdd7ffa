export const EVENT_TYPES = [
  'settlement.created',
  'settlement.updated',
  'evidence.checked',
  'payout.created',
  'subscription.disabled',
] as const;

export type EventType = (typeof EVENT_TYPES)[number];
