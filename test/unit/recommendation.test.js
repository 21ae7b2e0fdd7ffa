import { createPublicKey, verify } from 'node:crypto';
import canonicalize from 'canonicalize';
import {
  distributionsMatch,
  recommendationSchema,
  signRecommendation,
  verifyRecommendationSignature,
} from '../../shared/calculation/index.ts';
import { signerFromSeed } from '../../shared/ed25519.ts';

const merchant = signerFromSeed(Buffer.alloc(32, 1));
const fields = {
  context_id: 'a'.repeat(32),
  transaction_id: `sha256:${'b'.repeat(64)}`,
  policy_record_id: 'default',
  graph_checkpoint: 'log.example/v1',
  graph_tree_size: 3,
  calculated_at: 1,
  distribution: { alpha: 0.25, beta: 0.75 },
  maximum_total_share: null,
  warnings: [],
};
const document = signRecommendation(fields, merchant);

test('the signature is plain Ed25519 over the canonical document without it', () => {
  const { signature, ...signed } = recommendationSchema.parse(JSON.parse(JSON.stringify(document)));
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: merchant.publicKey } });
  expect(signed.calculated_by).toBe('local');
  expect(verify(null, Buffer.from(canonicalize(signed)), key, Buffer.from(signature, 'base64url'))).toBe(true);
  expect(verifyRecommendationSignature(document, merchant.publicKey)).toBe(true);
});

test.each([{ distribution: { alpha: 1 } }, { extra: 1 }, { warnings: ['\ud800'] }, { signature: '' }])(
  'the signature fails after the change %j',
  (change) => expect(verifyRecommendationSignature({ ...document, ...change }, merchant.publicKey)).toBe(false),
);

test('the signature fails under another key', () => {
  expect(verifyRecommendationSignature(document, signerFromSeed(Buffer.alloc(32, 2)).publicKey)).toBe(false);
});

test.each([
  [{ a: 0.5 + 5e-10 }, true],
  [{ a: 0.5 + 2e-9 }, false],
  [{ a: NaN }, false],
  [{ a: 0.5, b: 0 }, false],
  [{ b: 0.5 }, false],
])('%j matches { a: 0.5 }: %s', (other, matches) => expect(distributionsMatch({ a: 0.5 }, other)).toBe(matches));
