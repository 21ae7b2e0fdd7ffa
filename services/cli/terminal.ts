// Everything that a command prints goes through here, so that nobody's text can move the cursor or reorder a line.
import { styleText } from 'node:util';
import { forTerminal, UNSAFE_IN_TERMINAL } from '../../shared/terminal-text.ts';

const escapeUnits = (text: string) =>
  text.replace(/[^\n]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Loses nothing: what `JSON.stringify` leaves of the unsafe characters is escaped. */
export const jsonText = (value: unknown, indent = 0): string =>
  JSON.stringify(value, null, indent).replace(UNSAFE_IN_TERMINAL, escapeUnits);

type Style = 'bold' | 'dim' | 'green' | 'red' | 'yellow' | 'cyan';

export type Piece = string | { readonly style: Style; readonly text: string };

const styled = (style: Style) => (text: string) => ({ style, text });
export const bold = styled('bold');
export const dim = styled('dim');
export const green = styled('green');
export const red = styled('red');
export const yellow = styled('yellow');
export const cyan = styled('cyan');

export const MARKS = { pass: green('✓'), warn: yellow('!'), fail: red('✗') };

const textOf = (piece: Piece) => (typeof piece === 'string' ? piece : piece.text);

function render(pieces: readonly Piece[], stream: NodeJS.WriteStream): string {
  const coloured = stream.isTTY && stream.hasColors();
  const shown = pieces.map((piece) => {
    const text = forTerminal(textOf(piece));
    return coloured && typeof piece !== 'string' ? styleText(piece.style, text) : text;
  });
  return `${shown.join('').trimEnd()}\n`;
}

export const print = (...pieces: Piece[]): void => void process.stdout.write(render(pieces, process.stdout));

/** For what is no part of the result, and so must stay out of a pipe. */
export const remark = (...pieces: Piece[]): void => void process.stderr.write(render(pieces, process.stderr));

export const printJson = (value: unknown, indent = 2): void =>
  void process.stdout.write(`${jsonText(value, indent)}\n`);

export interface OutputOptions {
  readonly json?: boolean;
}

/** Prints a command's result: as it is for --json, else for a person. */
export function show<Value>({ json }: OutputOptions, value: Value, forPerson: (value: Value) => void): void {
  if (json) printJson(value);
  else forPerson(value);
}

/** One long cell must not widen every row. */
const WIDEST_COLUMN = 64;

interface Layout {
  readonly indent?: string;
  /** The columns to align on the right. */
  readonly right?: readonly number[];
}

export function printRows(rows: readonly (readonly Piece[])[], { indent = '', right = [] }: Layout = {}): void {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, column) => {
      widths[column] = Math.min(Math.max(widths[column] ?? 0, textOf(cell).length), WIDEST_COLUMN);
    });
  }
  for (const row of rows) {
    const cells = row.flatMap((cell, column) => {
      const padding = ' '.repeat(Math.max(widths[column]! - textOf(cell).length, 0));
      return right.includes(column) ? [padding, cell, '  '] : [cell, padding, '  '];
    });
    print(indent, ...cells);
  }
}

export const printTable = (headings: readonly string[], rows: readonly (readonly Piece[])[], layout?: Layout): void =>
  printRows([headings.map(dim), ...rows], layout);

/** Names beside their values. One with no value is left out. */
export function printFields(fields: Readonly<Record<string, Piece | null | undefined>>, layout?: Layout): void {
  const rows = Object.entries(fields).flatMap(([name, value]) => (value ? [[dim(name), value]] : []));
  printRows(rows, layout);
}

export const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function printFindings(findings: readonly { check: string; result: keyof typeof MARKS; reason?: string }[]) {
  for (const { check, result, reason } of findings) print(MARKS[result], ` ${check}`, dim(reason ? `  ${reason}` : ''));
}
