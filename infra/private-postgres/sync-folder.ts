import { closeSync, fsyncSync, openSync } from 'node:fs';

/** A new or renamed file survives a power cut only once its folder is on disk too. */
export function syncFolder(folder: string): void {
  const fd = openSync(folder, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}
