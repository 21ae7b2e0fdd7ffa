export const policyWith = (fields) => ({
  spec_version: 'atrib/1.0',
  policy_id: 'https://shop.example/.well-known/atrib-policy.json',
  role: 'merchant',
  edge_weights: { CONVERGES_ON: 1 },
  distribution: 'proportional',
  ...fields,
});
