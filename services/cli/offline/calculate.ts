import { z } from 'zod';
import { calculateLogged, calculateSession, type SessionInput } from '../../../shared/calculation/calculate.ts';
import { TributaryError } from '../../../shared/errors.ts';
import { isObject, parseJson } from '../../../shared/json.ts';
import { EVENT_TYPES, SPEC_VERSION } from '../../../shared/records/record.ts';
import { nameOf, readJson, reading } from '../input.ts';
import { linesOf } from '../lines.ts';
import { bold, MARKS, percent, print, printJson, printTable, show, type OutputOptions } from '../terminal.ts';

const timestamp = z.number('must be a number of milliseconds');
const recordFields = { context_id: z.string(), creator_key: z.string(), chain_root: z.string(), timestamp };
const terms = { policy: z.unknown().optional(), minimum_floors: z.record(z.string(), z.number()).nullish() };

/** Only what the calculation reads: it trusts its records, so they need not even be signed. */
const sessionSchema = z.object({
  context_id: z.string(),
  records: z.array(
    z.object({
      ...recordFields,
      event_type: z.string().includes(':', `must be a URI such as ${EVENT_TYPES.tool_call}`),
    }),
  ),
  transaction_id: z.string().optional(),
  gap_nodes: z
    .array(z.object({ tool_url: z.string(), tool_name: z.string(), context_id: z.string(), timestamp }))
    .optional(),
  ...terms,
});

/** A graph's nodes say too little to tell apart gap nodes or to link sessions, so such a graph is refused. */
const graphSchema = z.object({
  graph: z.object({
    context_id: z.string(),
    cross_session_count: z.literal(0, 'must be 0. Give the records instead').optional(),
    nodes: z.array(
      z.object({
        ...recordFields,
        id: z.string(),
        content_id: z.string(),
        log_index: z.int(),
        event_type: z.enum(['tool_call', 'transaction'], 'must be tool_call or transaction. Give the records instead'),
        verification_state: z.enum(['signature_valid', 'log_committed', 'witnessed']).optional(),
      }),
    ),
  }),
  ...terms,
});

function checked<Value>(schema: z.ZodType<Value>, value: unknown): Value {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new TributaryError(
    'unexpected_shape',
    `expected one session, as {context_id, records, gap_nodes?, policy?, minimum_floors?}. ` +
      `${path.join('.') || 'The file'}: ${message}.`,
  );
}

function sharesOf(value: unknown) {
  // A test vector keeps the session under `input`.
  const input = isObject(value) && isObject(value.input) ? value.input : value;
  if (!isObject(input) || !('graph' in input)) {
    checked(sessionSchema, input);
    // The original rather than zod's copy, since every field of a record is hashed.
    return calculateSession(input as SessionInput);
  }
  const { graph, policy, minimum_floors } = checked(graphSchema, input);
  const records = graph.nodes.map(({ id, log_index, event_type, ...node }) => ({
    record: { ...node, spec_version: SPEC_VERSION, event_type: EVENT_TYPES[event_type] },
    hash: id,
    log_index,
  }));
  const session = { context_id: graph.context_id, records, policy, minimum_floors: minimum_floors ?? {} };
  const { distribution, warnings } = calculateLogged(session);
  return { distribution, warnings };
}

function printShares({ distribution, warnings }: ReturnType<typeof sharesOf>): void {
  const largestFirst = Object.entries(distribution).sort(([, a], [, b]) => b - a);
  printTable(
    ['Creator', 'Share'],
    largestFirst.map(([key, share]) => [key, percent(share)]),
    { right: [1] },
  );
  for (const warning of warnings) print(MARKS.warn, ` ${warning}`);
}

export async function calculate(file: string, options: OutputOptions): Promise<void> {
  if (!/\.(jsonl|ndjson)$/i.test(file)) {
    const value = await readJson(file);
    return show(
      options,
      reading(nameOf(file), () => sharesOf(value)),
      printShares,
    );
  }
  for await (const { number, bytes } of linesOf(file, 2 ** 29)) {
    const shares = reading(`${file}, line ${number}`, () => sharesOf(parseJson(bytes)));
    if (options.json) printJson(shares, 0);
    else {
      print(bold(`Line ${number}`));
      printShares(shares);
    }
  }
}
