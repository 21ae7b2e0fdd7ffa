export { type Bundle, bundleSchema, sealBundle } from './bundle.ts';
export * from './verify-bundle.ts';
export { type RecommendationInputs, verifyRecommendation } from './verify-recommendation.ts';
