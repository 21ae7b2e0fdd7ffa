import { z } from 'zod';
import { type DetailedDetection, detectInDetail } from '../detection/index.ts';
import { decodeUtf8, type JsonObject } from '../json.ts';
import { describePayload, type Envelope, issueEnvelope, type PayloadLocation } from './envelope.ts';
import type { Profile } from './verify-envelope.ts';

const URI = 'https://atrib.dev/v1/evidence/payments-detection';
const HEADER_BLOCK = 'text/plain';

const factsSchema = z.object({
  protocol: z.enum(['ACP', 'UCP', 'x402', 'MPP', 'AP2', 'heuristic']),
  hook: z.string().min(1),
  receipt_identity_source: z.string().min(1).optional(),
});

const factsOf = ({ protocol, hook, receipt_identity_source }: DetailedDetection) => ({
  protocol,
  hook,
  receipt_identity_source,
});

/** Only the headers that signal a payment: others, such as `Authorization`, must never end up in evidence. */
const formatHeaders = (headers: JsonObject): string =>
  Object.entries(headers)
    .filter(([name, value]) => detectInDetail(undefined, undefined, { [name]: value }))
    .map(([name, value]) => `${name}: ${String(value)}\r\n`)
    .join('');

function parseHeaders(material: unknown): JsonObject {
  const block = material instanceof Uint8Array ? decodeUtf8(material) : String(material);
  const lines = [...block.matchAll(/^([^:\s]+):(.*)$/gm)];
  return Object.fromEntries(lines.map(([, name = '', value = '']) => [name, value.trim()]));
}

/** A producer's envelope for a detected transaction, and the material to keep for it. Undefined if none is detected. */
export function detectionEnvelope(
  call: { readonly tool_name?: string; readonly response?: unknown; readonly headers?: JsonObject },
  location?: PayloadLocation,
): { envelope: Envelope; material: unknown } | undefined {
  const detection = detectInDetail(call.tool_name, call.response, call.headers);
  if (!detection) return undefined;
  const inHeaders = detection.hook.endsWith('_header');
  const material = inHeaders ? formatHeaders(call.headers ?? {}) : (call.response ?? {});
  const payload = describePayload(material, inHeaders ? HEADER_BLOCK : 'application/json', location);
  return { envelope: issueEnvelope(URI, payload, { tier: 'declared', facts: factsOf(detection) }), material };
}

/** §12: well-formed facts earn `shape`, and only running the hook again on the material earns `verified`. */
export const detectionProfile: Profile = {
  uri: URI,
  check(envelope, material, record) {
    const { data: facts } = factsSchema.safeParse(envelope.facts);
    if (!facts) return { tier: 'declared', errors: ['facts_malformed'] };
    if (material === undefined) return { tier: 'shape', facts };

    // The heuristic reads the tool's name, which is in the record and not in the material.
    const found = envelope.payload.media_type?.startsWith(HEADER_BLOCK)
      ? detectInDetail(undefined, undefined, parseHeaders(material))
      : detectInDetail(record?.tool_name, material);
    if (!found && facts.protocol === 'heuristic' && record?.tool_name === undefined) {
      return { tier: 'shape', facts, warnings: ['tool_name_unknown'] };
    }
    if (found?.protocol !== facts.protocol || found.hook !== facts.hook) {
      return { tier: 'shape', facts, errors: ['hook_mismatch'] };
    }
    if ((facts.receipt_identity_source ?? found.receipt_identity_source) !== found.receipt_identity_source) {
      return { tier: 'shape', facts, errors: ['receipt_identity_mismatch'] };
    }
    // Only a warning: a merchant's own transaction record derives its id from the tool, not from the receipt.
    const otherSale = record && found.contentId !== undefined && found.contentId !== record.content_id;
    return { tier: 'verified', facts: factsOf(found), warnings: otherSale ? ['content_id_differs'] : [] };
  },
};
