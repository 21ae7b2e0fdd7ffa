import { exponentOf, isTestNetwork, normalizeCurrency } from '../../shared/money/currencies.ts';

const ALGORAND = 'algorand:wGHE2Pwdvd7S12BL5FaOP20EGYesN73ktiC1qzkkit8=';

test.each([
  'eip155:4801',
  'eip155:59141/0xab',
  'keeta:1413829460',
  'algorand:SGO1GKSzyE7IEPItTxCByw9x8FmnrCDexi9/cOUJOiI=',
  'solana-localnet',
  'cardano:preprod',
  'fuji',
  'unheard-of-testnet',
])('%s is a test network', (network) => expect(isTestNetwork(network)).toBe(true));

test.each(['eip155:999', 'stable', 'keeta:21378', ALGORAND, 'solana:mainnet-beta', 'other:9fujiAmoyTest4'])(
  '%s is not',
  (network) => expect(isTestNetwork(network)).toBe(false),
);

test.each([
  [`${ALGORAND}/31566704`, 'algorand/USDC'],
  ['eip155:988/0x779Ded0c9e1022225f8E0630b35a9b54bE713736', 'stable/USDT0'],
  ['eip155:143/0x754704Bc059F8C67012fEd69BC8A327a5aafb603', 'monad/USDC'],
])('%s is %s, with six decimals', (sent, named) => {
  expect(normalizeCurrency(sent)).toBe(normalizeCurrency(named));
  expect(exponentOf(normalizeCurrency(sent))).toBe(6);
});
