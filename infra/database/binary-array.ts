const TYPE_IDS = { text: 25, json: 114, bytea: 17 } as const;
const HEADER_BYTES = 20;
const NULL_LENGTH = -1;

export const hasBinaryForm = (type: string): type is keyof typeof TYPE_IDS => type in TYPE_IDS;

/**
 * A one-dimensional array in PostgreSQL's binary format, which `pg` uses for any Buffer it is given. Its own array
 * encoding escapes every quote and spells bytes in hex, and the server has to undo both.
 */
export function binaryArray(
  type: keyof typeof TYPE_IDS,
  values: readonly (string | Buffer | null | undefined)[],
): Buffer {
  let size = HEADER_BYTES;
  for (const value of values) size += 4 + (value ? Buffer.byteLength(value) : 0);
  const array = Buffer.allocUnsafe(size);
  // Dimensions, whether nulls may occur, the element type, the length and the first index.
  let at = [1, 1, TYPE_IDS[type], values.length, 1].reduce((offset, field) => array.writeInt32BE(field, offset), 0);
  for (const value of values) {
    const length = typeof value === 'string' ? array.write(value, at + 4) : (value?.copy(array, at + 4) ?? NULL_LENGTH);
    at = array.writeInt32BE(length, at) + Math.max(length, 0);
  }
  return array;
}
