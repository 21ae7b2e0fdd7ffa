import { data as iso4217 } from 'currency-codes';

// XCG came into use after the package's edition of ISO 4217.
const ISO_EXPONENTS = new Map([['XCG', 2], ...iso4217.map(({ code, digits }) => [code, digits] as const)]);

/** Main networks by name, as x402 version 1 spells those it has, and their CAIP-2 ids. */
const MAIN_NETWORKS = new Map([
  ['abstract', 'eip155:2741'],
  ['algorand', 'algorand:wGHE2Pwdvd7S12BL5FaOP20EGYesN73k'],
  ['aptos', 'aptos:1'],
  ['arbitrum', 'eip155:42161'],
  ['avalanche', 'eip155:43114'],
  ['base', 'eip155:8453'],
  ['educhain', 'eip155:41923'],
  ['ethereum', 'eip155:1'],
  ['iotex', 'eip155:4689'],
  ['megaeth', 'eip155:4326'],
  ['monad', 'eip155:143'],
  ['optimism', 'eip155:10'],
  ['peaq', 'eip155:3338'],
  ['polygon', 'eip155:137'],
  ['sei', 'eip155:1329'],
  ['solana', 'solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp'],
  ['stable', 'eip155:988'],
  ['stellar', 'stellar:pubnet'],
  ['story', 'eip155:1514'],
  ['tempo', 'eip155:4217'],
]);

/** Likewise for networks whose money is worth nothing: those of x402, MPP and USDC, and of the main networks above. */
const TEST_NETWORKS = new Map([
  ['abstract-testnet', 'eip155:11124'],
  ['algorand-testnet', 'algorand:SGO1GKSzyE7IEPItTxCByw9x8FmnrCDe'],
  ['aptos-testnet', 'aptos:2'],
  ['arbitrum-sepolia', 'eip155:421614'],
  ['arc-testnet', 'eip155:5042002'],
  ['avalanche-fuji', 'eip155:43113'],
  ['base-sepolia', 'eip155:84532'],
  ['bsc-testnet', 'eip155:97'],
  ['celo-sepolia', 'eip155:11142220'],
  ['codex-testnet', 'eip155:812242'],
  ['cronos-testnet', 'eip155:338'],
  ['edge-testnet', 'eip155:33431'],
  ['educhain-testnet', 'eip155:656476'],
  ['hardhat', 'eip155:31337'],
  ['hedera-previewnet', 'eip155:297'],
  ['hedera-testnet', 'eip155:296'],
  ['holesky', 'eip155:17000'],
  ['hoodi', 'eip155:560048'],
  ['hyperevm-testnet', 'eip155:998'],
  ['injective-testnet', 'eip155:1439'],
  ['ink-sepolia', 'eip155:763373'],
  ['iotex-testnet', 'eip155:4690'],
  ['keeta-testnet', 'keeta:1413829460'],
  ['linea-sepolia', 'eip155:59141'],
  ['localhost', 'eip155:1337'],
  ['megaeth-testnet', 'eip155:6343'],
  ['mezo-testnet', 'eip155:31611'],
  ['monad-testnet', 'eip155:10143'],
  ['morph-hoodi', 'eip155:2910'],
  ['optimism-sepolia', 'eip155:11155420'],
  ['peaq-agung', 'eip155:9990'],
  ['pharos-testnet', 'eip155:688689'],
  ['plasma-testnet', 'eip155:9746'],
  ['plume-sepolia', 'eip155:98867'],
  ['polygon-amoy', 'eip155:80002'],
  ['sei-testnet', 'eip155:1328'],
  ['sepolia', 'eip155:11155111'],
  ['skale-base-sepolia', 'eip155:324705682'],
  ['solana-devnet', 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1'],
  ['solana-testnet', 'solana:4uhcVJyU9pJkvQyS88uRDiswHXSCkY3z'],
  ['sonic-blaze', 'eip155:57054'],
  ['sonic-testnet', 'eip155:64165'],
  ['stable-testnet', 'eip155:2201'],
  ['stellar-testnet', 'stellar:testnet'],
  ['story-aeneid', 'eip155:1315'],
  ['tempo-devnet', 'eip155:31318'],
  ['tempo-testnet', 'eip155:42431'],
  ['unichain-sepolia', 'eip155:1301'],
  ['worldchain-sepolia', 'eip155:4801'],
  ['xdc-testnet', 'eip155:51'],
  ['xlayer-testnet', 'eip155:1952'],
  ['zksync-sepolia', 'eip155:300'],
]);

const TEST_IDS = new Set(TEST_NETWORKS.values());
/** Short words must stand alone, since they can occur by chance in a genesis hash. */
const TEST_NAME =
  /(test|dev|local|beta|future|preview|sig)net|sepolia|goerli|holesky|regtest|sandbox|\b(test|local|localhost|anvil|amoy|fuji|hoodi|moderato|preprod|preview)\b/i;

/** Network name, symbol, asset id and decimals. No rail sends a token's decimals. */
const TOKENS = [
  ['algorand', 'usdc', '31566704', 6],
  ['aptos', 'usdc', '0xbae207659db88bea0cbead6da0ed00aac12edcdda169e591cd41c94180b46f3b', 6],
  ['arbitrum', 'usdc', '0xaf88d065e77c8cc2239327c5edb3a432268e5831', 6],
  ['avalanche', 'usdc', '0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e', 6],
  ['base', 'eurc', '0x60a3e35cc302bfa44cb288bc5a4f316fdb1adb42', 6],
  ['base', 'usdc', '0x833589fcd6edb6e08f4c7c32d4f71b54bda02913', 6],
  ['base-sepolia', 'usdc', '0x036cbd53842c5426634e7929541ec2318f3dcf7e', 6],
  ['ethereum', 'eurc', '0x1abaea1f7c830bd89acc67ec4af516284b1bc33c', 6],
  ['ethereum', 'usdc', '0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 6],
  ['megaeth', 'usdm', '0xfafddbb3fc7688494971a79cc65dca3ef82079e7', 18],
  ['monad', 'usdc', '0x754704bc059f8c67012fed69bc8a327a5aafb603', 6],
  ['optimism', 'usdc', '0x0b2c639c533813f4aa9d7837caf62653d097ff85', 6],
  ['polygon', 'usdc', '0x3c499c542cef5e3811e1192ce70d8cc03d5c3359', 6],
  ['sei', 'usdc', '0xe15fc38f6d8c56af07bbcbe3baf5708a2bf42392', 6],
  ['solana', 'usdc', 'EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v', 6],
  ['stable', 'usdt0', '0x779ded0c9e1022225f8e0630b35a9b54be713736', 6],
  ['stellar', 'usdc', 'CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75', 7],
  ['tempo', 'pathusd', '0x20c0000000000000000000000000000000000000', 6],
  ['tempo', 'usdc', '0x20c000000000000000000000b9537d11c60e8b50', 6],
] as const;

const TOKEN_EXPONENTS = new Map(TOKENS.map(([name, , id, decimals]) => [`${normalizeNetwork(name)}/${id}`, decimals]));
const TOKEN_IDS = new Map(TOKENS.map(([name, symbol, id]) => [`${normalizeNetwork(name)}/${symbol}`, id]));

/** Every TIP-20 token has six decimals. */
const TEMPO_TOKEN = /^eip155:(4217|42431)\/0x20c0[0-9a-f]{36}$/;
const TOKEN_CURRENCY = /^([\w.:=-]{1,80})\/([\w.:-]{1,160})$/;
const HEX = /^0x[0-9a-f]+$/i;

/** Hex ignores case. Base58 and the other encodings of ids do not. */
export const lowerHex = (text: string): string => (HEX.test(text) ? text.toLowerCase() : text);

/** The CAIP-2 id of a network known by name; anything else as it came. */
export function normalizeNetwork(network: string): string {
  // CAIP-2 allows 32 characters after the namespace, but Algorand senders write the whole genesis hash.
  if (network.startsWith('algorand:')) return network.slice(0, 'algorand:'.length + 32);
  const name = network.toLowerCase();
  return MAIN_NETWORKS.get(name) ?? TEST_NETWORKS.get(name) ?? (name.startsWith('eip155:') ? name : network);
}

/** The one spelling of a currency: an ISO 4217 code or `<network>/<asset>`. Undefined for anything else. */
export function normalizeCurrency(text: string): string | undefined {
  if (/^[a-z]{3}$/i.test(text)) {
    const code = text.toUpperCase();
    return ISO_EXPONENTS.has(code) ? code : undefined;
  }
  const [, name, asset] = TOKEN_CURRENCY.exec(text) ?? [];
  if (name === undefined || asset === undefined) return undefined;
  const network = normalizeNetwork(name);
  return `${network}/${TOKEN_IDS.get(`${network}/${asset.toLowerCase()}`) ?? lowerHex(asset)}`;
}

/** How many decimal places a normalized currency has, if that is known. */
export const exponentOf = (currency: string): number | undefined =>
  ISO_EXPONENTS.get(currency) ?? TOKEN_EXPONENTS.get(currency) ?? (TEMPO_TOKEN.test(currency) ? 6 : undefined);

/** Takes a network, by name or CAIP-2 id, or a `<network>/<asset>` currency. */
export function isTestNetwork(networkOrCurrency: string): boolean {
  const network = normalizeNetwork(networkOrCurrency.split('/', 1)[0] ?? '');
  return TEST_IDS.has(network) || TEST_NAME.test(network);
}
