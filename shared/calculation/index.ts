export {
  calculateLogged,
  calculateSession,
  type Calculation,
  type LoggedInput,
  type SessionInput,
} from './calculate.ts';
export { distributionsMatch, UNSIGNED, type Distribution } from './distribution.ts';
export { explainSession, type ExplainedCreator, type ExplainedNode, type Explanation } from './explain.ts';
export {
  recommendationSchema,
  signRecommendation,
  verifyRecommendationSignature,
  type Recommendation,
  type RecommendationFields,
} from './recommendation.ts';
