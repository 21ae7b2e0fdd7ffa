import sodium from 'sodium-native';
import { TributaryError } from '../shared/errors.ts';

const NONCE_BYTES = sodium.crypto_secretbox_NONCEBYTES;
const MAC_BYTES = sodium.crypto_secretbox_MACBYTES;

/** Encrypts the secrets that have to be read back, under the master key. */
export class Vault {
  readonly #key: Buffer;

  constructor(masterKeyHex: string) {
    this.#key = Buffer.from(masterKeyHex, 'hex');
  }

  seal(secret: string | Buffer): Buffer {
    const plain = Buffer.from(secret);
    const sealed = Buffer.alloc(NONCE_BYTES + MAC_BYTES + plain.length);
    const nonce = sealed.subarray(0, NONCE_BYTES);
    sodium.randombytes_buf(nonce);
    sodium.crypto_secretbox_easy(sealed.subarray(NONCE_BYTES), plain, nonce, this.#key);
    return sealed;
  }

  open(sealed: Buffer): Buffer {
    const plain = Buffer.alloc(sealed.length - NONCE_BYTES - MAC_BYTES);
    const nonce = sealed.subarray(0, NONCE_BYTES);
    if (sodium.crypto_secretbox_open_easy(plain, sealed.subarray(NONCE_BYTES), nonce, this.#key)) return plain;
    throw new TributaryError(
      'wrong_master_key',
      'TRIBUTARY_MASTER_KEY is not the key this database was set up with. Nothing was changed; start with that key.',
    );
  }
}
