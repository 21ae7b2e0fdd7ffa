export { refusalReply, successBody, type WebhookFault } from './replies.ts';
export { webhookSchemeSchema } from './scheme.ts';
export { signWebhook } from './sign.ts';
export { newSubscriptionSecret, signEvent } from './standard-webhooks.ts';
export { isSetupPing, verifyWebhook } from './verify.ts';
