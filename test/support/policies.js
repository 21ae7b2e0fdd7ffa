import { policyWith } from './policy-document.js';
import { clientOf, until } from './service.js';
import { keyOf } from './shopping.js';

export const POLICY_PATH = '/.well-known/atrib-policy.json';

export const askingFor = (minimum_own_share, fields) =>
  policyWith({ role: 'creator', constraints: { minimum_own_share }, ...fields });

/** Waits until each of a creator's documents has been read, or its policy has this outcome. */
export const discovered = (merchant, { id }, wanted) =>
  until(async () => {
    const creator = await merchant.get(`/v1/creators/${id}`);
    const { documents } = creator.discovery;
    const isRead = Object.values(documents).every(({ outcome }) => outcome !== 'pending');
    return (wanted ? documents.policy.outcome === wanted : isRead) && creator;
  });

/** Registers the tool `name` at a new site that publishes this policy, and waits until it has been read. */
export async function addCreator(service, merchant, name, policy, fields) {
  const site = service.addSite({ [POLICY_PATH]: policy });
  const body = { name, server_url: `${site.url}/mcp`, keys: [keyOf(name)], accepted_floor: 1, ...fields };
  return { ...(await discovered(merchant, await merchant.post('/v1/creators', body))), site };
}

export const agentOf = async (service, merchant) =>
  clientOf(service.url, (await merchant.post('/v1/tokens', { scope: 'agent' })).token);
