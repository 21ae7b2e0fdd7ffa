import { stringify } from 'csv-stringify/sync';
import { exponentOf } from '../money/currencies.ts';
import { toMajorUnits } from '../money/decimal.ts';
import type { Run } from './run.ts';

const COLUMNS = [
  'payout_id',
  'reference',
  'creator_id',
  'name',
  'payout_reference',
  'currency',
  'amount_minor',
  'amount_major',
];

/** A spreadsheet rounds a number to this many digits without a word. */
const SPREADSHEET_DIGITS = 15;

/** The start of the cell, or of the cell it becomes where a spreadsheet splits on semicolons, tabs or lines. */
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

/** Account numbers and the like that a spreadsheet would read as a number and change: 00123, 12E4, or 16 digits. */
const ALTERED_AS_NUMBER = /^\s*(0\d+|\d+e[+-]?\d+|\d{16,})\s*$/i;

function textCell(text: string | null): string {
  if (text === null) return '';
  return ALTERED_AS_NUMBER.test(text) ? `'${text}` : text.replace(FORMULA_START, "$1'");
}

function amountCell(amount: string): string {
  const [whole, fraction = ''] = amount.split('.');
  const digits = (whole + fraction.replace(/0+$/, '')).replace(/^0+/, '');
  return digits.length > SPREADSHEET_DIGITS ? `'${amount}` : amount;
}

/** RFC 4180, with the byte order mark by which Excel knows UTF-8. An apostrophe keeps a cell as text. */
export function payoutCsv({ id, reference, lines }: Pick<Run, 'id' | 'reference' | 'lines'>): string {
  const rows = lines.map(({ creator_id, name, payout_reference, currency, amount }) => {
    const exponent = exponentOf(currency);
    const major = exponent === undefined ? '' : toMajorUnits(BigInt(amount), exponent);
    return [
      ...[id, reference, creator_id, name, payout_reference, currency].map(textCell),
      ...[amount, major].map(amountCell),
    ];
  });
  // With CRLF between records, the library would leave a lone line feed unquoted.
  return stringify([COLUMNS, ...rows], { bom: true, record_delimiter: 'windows', quoted_match: /[;\t\r\n]/ });
}
