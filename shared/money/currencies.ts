import { data as iso4217 } from 'currency-codes';

// XCG came into use after the package's edition of ISO 4217.
const ISO_EXPONENTS = new Map([['XCG', 2], ...iso4217.map(({ code, digits }) => [code, digits] as const)]);

/** Main networks: the names x402 version 1 uses, and their CAIP-2 ids. */
const MAIN_NETWORKS = new Map([
  ['abstract', 'eip155:2741'],
  ['aptos', 'aptos:1'],
  ['arbitrum', 'eip155:42161'],
  ['avalanche', 'eip155:43114'],
  ['base', 'eip155:8453'],
  ['ethereum', 'eip155:1'],
  ['iotex', 'eip155:4689'],
  ['megaeth', 'eip155:4326'],
  ['monad', 'eip155:143'],
  ['optimism', 'eip155:10'],
  ['peaq', 'eip155:3338'],
  ['polygon', 'eip155:137'],
  ['sei', 'eip155:1329'],
  ['solana', 'solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp'],
  ['stellar', 'stellar:pubnet'],
  ['story', 'eip155:1514'],
  ['tempo', 'eip155:4217'],
]);

/** Likewise for networks whose money is worth nothing. */
const TEST_NETWORKS = new Map([
  ['abstract-testnet', 'eip155:11124'],
  ['aptos-testnet', 'aptos:2'],
  ['arbitrum-sepolia', 'eip155:421614'],
  ['arc-testnet', 'eip155:5042002'],
  ['avalanche-fuji', 'eip155:43113'],
  ['base-sepolia', 'eip155:84532'],
  ['bsc-testnet', 'eip155:97'],
  ['celo-sepolia', 'eip155:11142220'],
  ['hardhat', 'eip155:31337'],
  ['hedera-testnet', 'eip155:296'],
  ['holesky', 'eip155:17000'],
  ['hoodi', 'eip155:560048'],
  ['localhost', 'eip155:1337'],
  ['megaeth-testnet', 'eip155:6343'],
  ['mezo-testnet', 'eip155:31611'],
  ['monad-testnet', 'eip155:10143'],
  ['optimism-sepolia', 'eip155:11155420'],
  ['polygon-amoy', 'eip155:80002'],
  ['sei-testnet', 'eip155:1328'],
  ['sepolia', 'eip155:11155111'],
  ['skale-base-sepolia', 'eip155:324705682'],
  ['solana-devnet', 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1'],
  ['solana-testnet', 'solana:4uhcVJyU9pJkvQyS88uRDiswHXSCkY3z'],
  ['stable-testnet', 'eip155:2201'],
  ['stellar-testnet', 'stellar:testnet'],
  ['tempo-testnet', 'eip155:42431'],
  ['unichain-sepolia', 'eip155:1301'],
  ['xlayer-testnet', 'eip155:1952'],
]);

const TEST_IDS = new Set([...TEST_NETWORKS.values(), 'algorand:SGO1GKSzyE7IEPItTxCByw9x8FmnrCDe']);
const TEST_NAME = /testnet|devnet|sepolia|futurenet|previewnet|signet|regtest|sandbox/i;

/** Network name, symbol, asset id and decimals. No rail sends a token's decimals. */
const TOKENS = [
  ['arbitrum', 'usdc', '0xaf88d065e77c8cc2239327c5edb3a432268e5831', 6],
  ['avalanche', 'usdc', '0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e', 6],
  ['base', 'usdc', '0x833589fcd6edb6e08f4c7c32d4f71b54bda02913', 6],
  ['base-sepolia', 'usdc', '0x036cbd53842c5426634e7929541ec2318f3dcf7e', 6],
  ['ethereum', 'usdc', '0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48', 6],
  ['megaeth', 'usdm', '0xfafddbb3fc7688494971a79cc65dca3ef82079e7', 18],
  ['optimism', 'usdc', '0x0b2c639c533813f4aa9d7837caf62653d097ff85', 6],
  ['polygon', 'usdc', '0x3c499c542cef5e3811e1192ce70d8cc03d5c3359', 6],
  ['solana', 'usdc', 'EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v', 6],
  ['stellar', 'usdc', 'CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75', 7],
] as const;

const TOKEN_EXPONENTS = new Map(TOKENS.map(([name, , id, decimals]) => [`${normalizeNetwork(name)}/${id}`, decimals]));
const TOKEN_IDS = new Map(TOKENS.map(([name, symbol, id]) => [`${normalizeNetwork(name)}/${symbol}`, id]));

/** Every TIP-20 token has six decimals. */
const TEMPO_TOKEN = /^eip155:(4217|42431)\/0x20c0[0-9a-f]{36}$/;
const TOKEN_CURRENCY = /^([\w.:-]{1,80})\/([\w.:-]{1,160})$/;
const HEX = /^0x[0-9a-f]+$/i;

/** Hex ignores case. Base58 and the other encodings of ids do not. */
export const lowerHex = (text: string): string => (HEX.test(text) ? text.toLowerCase() : text);

/** The CAIP-2 id of a network known by name; anything else as it came. */
export function normalizeNetwork(network: string): string {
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
  // CAIP-2 allows 32 characters after the namespace, but Algorand senders write the whole genesis hash.
  return TEST_IDS.has(network.slice(0, 41)) || TEST_NAME.test(network);
}
