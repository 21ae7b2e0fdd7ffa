import { chunksOf } from './input.ts';

export interface Line {
  /** From 1, with blank lines counted, as an editor shows it. */
  readonly number: number;
  /** Undecoded, so that a bad byte spoils one line only. Cut short, one byte past the limit, if the line is longer. */
  readonly bytes: Buffer;
  /** How many bytes of the file have been read, through this line. */
  readonly offset: number;
}

const NEWLINE = 0x0a;

const isBlank = (bytes: Buffer) => bytes[0] !== 0x7b && bytes.toString().trim() === '';

/** The lines of a JSON Lines file that are not blank. Memory is bounded by `maxBytes`, whatever the file holds. */
export async function* linesOf(file: string, maxBytes: number): AsyncGenerator<Line> {
  let parts: Buffer[] = [];
  let [length, number, offset] = [0, 0, 0];

  function gather(part: Buffer): void {
    if (length <= maxBytes) parts.push(part);
    length += part.length;
  }

  function endLine(): Line {
    const bytes = Buffer.concat(parts, Math.min(length, maxBytes + 1));
    offset += length + 1;
    [parts, length] = [[], 0];
    return { number: ++number, bytes, offset };
  }

  for await (const chunk of chunksOf(file)) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      gather(chunk.subarray(start, end));
      const line = endLine();
      if (!isBlank(line.bytes)) yield line;
    }
    gather(chunk.subarray(start));
  }
  const last = endLine();
  if (!isBlank(last.bytes)) yield last;
}
