import { isObject, type JsonObject } from '../../shared/json.ts';

const PARTS = ['body', 'response', 'headers', 'tool_name'];
const FIELDS = new Set([...PARTS, 'url', 'context_id', 'order_key', 'amount', 'currency', 'evidence']);

/** Whether a value wraps a message with what is known about it, as `POST /v1/receipts` takes one, or is a bare body. */
export const isMessage = (value: unknown): value is JsonObject =>
  isObject(value) && PARTS.some((part) => part in value) && Object.keys(value).every((field) => FIELDS.has(field));
