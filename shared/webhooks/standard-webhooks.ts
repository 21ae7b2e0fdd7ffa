import { randomBytes } from 'node:crypto';
import { hmac } from './hmac.ts';

const SECRET_PREFIX = 'whsec_';

export const newSubscriptionSecret = (): string => SECRET_PREFIX + randomBytes(32).toString('base64');

interface OutgoingEvent {
  readonly id: string;
  /** The time of this attempt, not of the event: receivers refuse an old one. */
  readonly timestampSeconds: number;
  readonly body: Buffer | string;
}

/** The Standard Webhooks headers, with one signature per secret so that a receiver may hold any of them. */
export function signEvent({ id, timestampSeconds, body }: OutgoingEvent, secrets: readonly string[]) {
  const timestamp = String(Math.floor(timestampSeconds));
  const signatures = secrets.map((secret) => {
    const key = Buffer.from(secret.startsWith(SECRET_PREFIX) ? secret.slice(SECRET_PREFIX.length) : secret, 'base64');
    return `v1,${hmac(key, body, `${id}.${timestamp}`).toString('base64')}`;
  });
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signatures.join(' ') };
}
