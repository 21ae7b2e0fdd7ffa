// A batch crosses between threads as one buffer. Each check is its key, its signature, a length and the signed bytes.
import { verifySignature } from '../../shared/ed25519.ts';

export interface SignatureCheck {
  readonly publicKey: Buffer;
  readonly signature: Buffer;
  readonly signedBytes: Buffer;
}

const SIGNATURE_AT = 32;
const LENGTH_AT = 96;
const BYTES_AT = 100;

export function packChecks(checks: readonly SignatureCheck[]): ArrayBuffer {
  const memory = new ArrayBuffer(checks.reduce((total, check) => total + BYTES_AT + check.signedBytes.length, 0));
  const packed = Buffer.from(memory);
  let at = 0;
  for (const { publicKey, signature, signedBytes } of checks) {
    packed.set(publicKey, at);
    packed.set(signature, at + SIGNATURE_AT);
    packed.writeUInt32BE(signedBytes.length, at + LENGTH_AT);
    packed.set(signedBytes, at + BYTES_AT);
    at += BYTES_AT + signedBytes.length;
  }
  return memory;
}

export function runChecks(memory: ArrayBuffer): boolean[] {
  const verdicts: boolean[] = [];
  for (let rest = Buffer.from(memory); rest.length > 0;) {
    const end = BYTES_AT + rest.readUInt32BE(LENGTH_AT);
    const signature = rest.subarray(SIGNATURE_AT, LENGTH_AT);
    verdicts.push(verifySignature(signature, rest.subarray(BYTES_AT, end), rest.subarray(0, SIGNATURE_AT)));
    rest = rest.subarray(end);
  }
  return verdicts;
}
