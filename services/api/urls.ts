import type { Config } from '../../infra/config.ts';

export const webhookUrl = ({ publicUrl }: Config, merchantId: string): string => `${publicUrl}/webhooks/${merchantId}`;

/** The URL that carries a token of each scope that lives in one. */
export const tokenUrl = ({ publicUrl }: Config, scope: 'log' | 'graph', token: string): string =>
  scope === 'log' ? `${publicUrl}/log/${token}/v1/entries` : `${publicUrl}/graph/${token}/v1`;

export const policyUrl = ({ publicUrl }: Config, merchantId: string, version: number): string =>
  `${publicUrl}/policies/${merchantId}/${version}`;
