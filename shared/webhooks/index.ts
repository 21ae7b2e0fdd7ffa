export { refusalReply, successBody, type WebhookFault } from './replies.ts';
export { webhookSchemeSchema, type WebhookScheme } from './scheme.ts';
export { signWebhook } from './sign.ts';
export { newSubscriptionSecret, signEvent } from './standard-webhooks.ts';
export type { ProfileKeys, Verification } from './verification.ts';
export { isSetupPing, verifyWebhook } from './verify.ts';
