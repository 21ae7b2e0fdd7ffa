import type { Vault } from './vault.ts';

interface Secret {
  readonly secret: string;
  /** Milliseconds since the epoch. Absent on the current secret. */
  readonly expires_at?: number;
}

/** More would only make each signature check slower. */
const MAX_OVERLAPPING = 3;

/** A shared secret, together with earlier ones that still count while the other side catches up. */
export class RotatingSecrets {
  private constructor(private readonly secrets: readonly Secret[]) {}

  static of(secret: string): RotatingSecrets {
    return new RotatingSecrets([{ secret }]);
  }

  static open(vault: Vault, sealed: Buffer): RotatingSecrets {
    return new RotatingSecrets(JSON.parse(vault.open(sealed).toString()) as Secret[]);
  }

  seal(vault: Vault): Buffer {
    return vault.seal(JSON.stringify(this.secrets));
  }

  /** The current secret first. */
  validAt(now: number): string[] {
    return this.secrets.filter(({ expires_at = Infinity }) => expires_at > now).map(({ secret }) => secret);
  }

  /** An overlap of 0 ends every earlier secret at once, as is right after a leak. */
  rotated(secret: string, now: number, overlapMs: number): RotatingSecrets {
    const earlier = this.secrets
      .map((old) => ({ ...old, expires_at: Math.min(old.expires_at ?? Infinity, now + overlapMs) }))
      .filter(({ expires_at }) => expires_at > now);
    return new RotatingSecrets([{ secret }, ...earlier.slice(0, MAX_OVERLAPPING)]);
  }
}
