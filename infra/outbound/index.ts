export { createOutbound, type Outbound } from './client.ts';
export { createProfileKeys } from './profile-keys.ts';
