export { type Bundle, type BundleContents, bundleSchema, type Manifest, sealBundle } from './bundle.ts';
export * from './verify-bundle.ts';
export {
  type RecommendationInputs,
  type RecommendationVerdict,
  verifyRecommendation,
} from './verify-recommendation.ts';
