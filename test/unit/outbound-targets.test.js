import { checkTarget, classifyAddress, parseAllowTargets, refusalOf } from '../../infra/outbound/targets.ts';

// Pure functions only: nothing here opens a connection or looks up a name.

test.each(
  `0.0.0.0 127.8.9.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 198.18.0.1 192.0.2.1 224.0.0.1 240.0.0.1
   255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 2001:db8::1 4000::1 ::ffff:127.0.0.1 ::ffff:a00:1
   ::7f00:1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::808:808 2002:7f00:1:: 2001::1 nonsense`.split(/\s+/),
)('%s is private', (address) => expect(classifyAddress(address, [])).toBe('private'));

test.each(['8.8.8.8', '172.32.0.1', '2606:4700::1', '::ffff:8.8.8.8', '64:ff9b::808:808'])(
  '%s is public, and reached over https only',
  (address) => {
    expect(refusalOf('shop.example', address, 'https:', [])).toBeUndefined();
    expect(refusalOf('shop.example', address, 'http:', []).message).toContain('Plain http');
  },
);

test('the allow list takes ranges and single addresses, in any spelling of IPv4', () => {
  const allowList = parseAllowTargets(['10.1.0.0/16', ' 127.0.0.1 ', 'fd00::/8', '::ffff:192.168.1.0/120']);
  for (const address of ['10.1.255.1', '::ffff:10.1.0.1', '127.0.0.1', 'fd12::1', '192.168.1.9']) {
    expect(classifyAddress(address, allowList)).toBe('allowed');
  }
  for (const address of ['10.2.0.1', '127.0.0.2', '::1', '192.168.2.9']) {
    expect(classifyAddress(address, allowList)).toBe('private');
  }
});

test.each(['', 'localhost', '10.1', '010.0.0.1', '10.0.0.0/33', '10.0.0.0/', '::/129', '127.0.0.1:80'])(
  'the allow list refuses %j',
  (entry) => expect(() => parseAllowTargets([entry])).toThrow(`TRIBUTARY_ALLOW_TARGETS has "${entry}"`),
);

test.each([
  ['shop.example/hook', 'must be absolute'],
  ['ftp://shop.example', 'https://'],
  ['https://user:word@shop.example', 'password'],
  ['https://10.0.0.1', 'TRIBUTARY_ALLOW_TARGETS'],
  ['https://2130706433', '127.0.0.1 is not a public'],
  ['https://[::ffff:127.0.0.1]', 'not a public'],
  ['https://localhost:3000', 'not a public'],
  ['http://shop.example', 'Plain http'],
])('%s cannot be saved', (url, words) => expect(() => checkTarget(url, [])).toThrow(words));

test('a URL that might be reached can be saved', () => {
  const allowList = parseAllowTargets(['10.0.0.0/8']);
  expect(() => checkTarget('https://shop.example/hook', [])).not.toThrow();
  expect(() => checkTarget('http://books.internal', allowList)).not.toThrow();
  expect(() => checkTarget('http://10.0.0.1', allowList)).not.toThrow();
  expect(() => checkTarget('http://8.8.8.8', allowList)).toThrow('Plain http');
});
