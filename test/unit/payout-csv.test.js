import { payoutCsv } from '../../shared/payouts/csv.ts';

const line = { creator_id: 'c', name: 'n', payout_reference: null, currency: 'USD', amount: '1250' };
const csvOf = (fields) => payoutCsv({ id: 'p', reference: null, lines: [{ ...line, ...fields }] });
const rowOf = (fields) =>
  csvOf(fields)
    .replace(/^.*\r\np,,c,/, '')
    .slice(0, -2);

test('the file has a byte order mark, a header and CRLF', () => {
  expect(csvOf()).toBe(
    '\ufeffpayout_id,reference,creator_id,name,payout_reference,currency,amount_minor,amount_major\r\np,,c,n,,USD,1250,12.50\r\n',
  );
});

test.each([
  ['=1+1', "'=1+1"],
  ['+44 20', "'+44 20"],
  ['-2', "'-2"],
  ['@SUM(A1)', "'@SUM(A1)"],
  [' =1', "' =1"],
  ['＝1', "'＝1"],
  ['a;=1;', `"a;'=1;"`],
  ['a\n=1', `"a\n'=1"`],
  ['00123', "'00123"],
  ['12E4', "'12E4"],
  ['1234567890123456', "'1234567890123456"],
  ['Tools, "Pro"', '"Tools, ""Pro"""'],
  ['pay-desk@example.com', 'pay-desk@example.com'],
  ['検索', '検索'],
])('the text %j is written as %j', (text, cell) => {
  expect(rowOf({ name: text, payout_reference: text })).toBe(`${cell},${cell},USD,1250,12.50`);
});

test.each([
  ['KWD', '1250', '1250,1.250'],
  ['USD', '999999999999999', '999999999999999,9999999999999.99'],
  ['USD', '1234567890123456789', "'1234567890123456789,'12345678901234567.89"],
  ['eip155:1/0xabc', '1000000000000000001', "'1000000000000000001,"],
])('%s %s keeps every digit', (currency, amount, cells) => {
  expect(rowOf({ currency, amount })).toBe(`n,,${currency},${cells}`);
});
