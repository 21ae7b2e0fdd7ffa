import { detectTransaction } from '../../../shared/detection/index.ts';
import { isObject, type JsonObject } from '../../../shared/json.ts';
import { readJson, unexpectedShape } from '../input.ts';
import { print, printFields, show, type OutputOptions } from '../terminal.ts';
import { isMessage } from '../message.ts';

const EXPECTED =
  'a response as a JSON object, or {tool_name?, headers?, body?} with tool_name text and headers an object';

/** A test vector keeps the message under `input`. */
const messageIn = (value: JsonObject): JsonObject => [value, value.input].find(isMessage) ?? { body: value };

export async function detect(file: string, options: OutputOptions & { tool?: string }): Promise<void> {
  const value = await readJson(file);
  if (!isObject(value)) throw unexpectedShape(file, EXPECTED);
  const message = messageIn(value);
  const [toolName, headers] = [options.tool ?? message.tool_name ?? '', message.headers ?? {}];
  if (typeof toolName !== 'string' || !isObject(headers)) throw unexpectedShape(file, EXPECTED);

  show(options, detectTransaction(toolName, message.body ?? message.response, headers), (found) => {
    if (found.detected) {
      print(`Detected: ${found.protocol}. That is not to say that anything was paid.`);
      printFields({ 'Checkout URL': found.checkoutUrl, content_id: found.contentId });
    } else {
      print('No transaction detected.');
      if (message.body === value) print('The file was read as a bare response, not as {tool_name?, headers?, body?}.');
    }
  });
}
