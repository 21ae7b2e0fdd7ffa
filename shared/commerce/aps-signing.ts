import { verifySignature, type Signer } from '../ed25519.ts';
import type { JsonObject } from '../json.ts';

/** APS's canonical form. It differs from RFC 8785 in dropping null members, so null must always be read as absent. */
function canonical(value: unknown, omitted?: string): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${value.map((item) => canonical(item)).join(',')}]`;
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const member = (value as JsonObject)[key];
    if (member === null || member === undefined || key === omitted) continue;
    members += `${members && ','}${JSON.stringify(key)}:${canonical(member)}`;
  }
  return `{${members}}`;
}

/** The bytes that an APS signature covers: every member but `signature`, unknown ones too. Bound the nesting first. */
export const signedBytes = (object: JsonObject): Buffer => Buffer.from(canonical(object, 'signature'));

export function signAps<Body extends JsonObject>(body: Body, signer: Signer): Body & { signature: string } {
  return { ...body, signature: signer.sign(signedBytes(body)).toString('hex') };
}

export const verifyAps = (bytes: Buffer, signatureHex: string, keyHex: string): boolean =>
  verifySignature(Buffer.from(signatureHex, 'hex'), bytes, Buffer.from(keyHex, 'hex'));

/** APS writes keys in hex, and the rest of Tributary in base64url. */
export const keyToHex = (key: string): string => Buffer.from(key, 'base64url').toString('hex');

export const keyFromHex = (hex: string): string => Buffer.from(hex, 'hex').toString('base64url');
