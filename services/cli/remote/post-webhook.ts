import { signWebhook } from '../../../shared/webhooks/sign.ts';
import { send } from '../../client/send.ts';
import type { Merchant } from '../../client/types.ts';

/** Sends a webhook as the merchant's shop would. */
export async function postWebhook(merchant: Merchant, secret: string, body: Buffer | string, headers = {}) {
  const signature = signWebhook(merchant.webhook, secret, body, Date.now());
  const init = { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers, ...signature } };
  await (await send(merchant.webhook_url, init, {})).arrayBuffer();
}
