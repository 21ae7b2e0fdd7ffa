import { z } from 'zod';
import { isObject, type JsonObject } from '../json.ts';
import type { AgentRule } from './agent-document.ts';
import { cleanUrlHost, isDomain, isSameDomain } from './domain.ts';
import { problem, type Path, type Problem } from './problems.ts';

export interface AgentCheck {
  readonly valid: boolean;
  readonly errors: Problem<AgentRule>[];
}

interface Context {
  readonly document: JsonObject;
  /** Of the capabilities met so far. They are checked before the policies that name them. */
  readonly capabilityIds: Set<unknown>;
  refuse(rule: AgentRule, path: Path, message: string): void;
}

/** Checks one value, which is undefined where the member is absent. */
type Check = (value: unknown, path: Path, context: Context) => void;

const DEPARTMENTS: readonly unknown[] = 'sales marketing engineering operations support finance legal hr'.split(' ');
const CLEAN_URL = 'Must be an https URL with a DNS name, no userinfo and no port.';
const ISO_DATE = z.iso.date();

const matches = (pattern: RegExp) => (value: unknown) => typeof value === 'string' && pattern.test(value);
const isText = matches(/\S/);
const isToken = matches(/^[a-z][a-z0-9-]*$/);
const isCount = (least: number) => (value: unknown) => Number.isSafeInteger(value) && (value as number) >= least;

function must(rule: AgentRule, test: (value: unknown) => unknown, message: string): Check {
  return (value, path, context) => {
    if (!test(value)) context.refuse(rule, path, message);
  };
}

function optional(check: Check): Check {
  return (value, path, context) => {
    if (value !== undefined) check(value, path, context);
  };
}

function required(check: Check, rule: AgentRule = 'missing-field'): Check {
  return (value, path, context) => {
    if (value === undefined) context.refuse(rule, path, 'This member is required.');
    else check(value, path, context);
  };
}

function all(...checks: Check[]): Check {
  return (value, path, context) => checks.forEach((check) => check(value, path, context));
}

function closed(members: Record<string, Check>, rule: AgentRule = 'bad-field', message = 'Must be an object.'): Check {
  return (value, path, context) => {
    if (!isObject(value)) return context.refuse(rule, path, message);
    for (const [key, check] of Object.entries(members)) check(value[key], [...path, key], context);
    for (const key of Object.keys(value)) {
      if (Object.hasOwn(members, key) || key.startsWith('x-')) continue;
      context.refuse('unknown-key', [...path, key], 'Unknown key. Extensions begin with "x-".');
    }
  };
}

function list(
  item: Check,
  { rule = 'bad-field', mayBeEmpty = false }: { rule?: AgentRule; mayBeEmpty?: boolean } = {},
) {
  const check: Check = (value, path, context) => {
    if (!Array.isArray(value) || (value.length === 0 && !mayBeEmpty)) {
      return context.refuse(rule, path, mayBeEmpty ? 'Must be an array.' : 'Must be an array with at least one entry.');
    }
    for (const [index, entry] of value.entries()) item(entry, [...path, index], context);
  };
  return check;
}

function unique(key: string, rule: AgentRule): Check {
  return (value, path, context) => {
    const seen = new Set<string>();
    for (const [index, entry] of (Array.isArray(value) ? value : []).entries()) {
      const name = isObject(entry) ? entry[key] : undefined;
      if (typeof name !== 'string') continue;
      if (seen.has(name)) context.refuse(rule, [...path, index, key], `"${name}" is listed more than once.`);
      seen.add(name);
    }
  };
}

const oneOf = (...values: unknown[]) =>
  must('bad-field', (value) => values.includes(value), `Must be one of ${values.join(', ')}.`);
const text = must('bad-field', isText, 'Must be text that is not blank.');
const anyUrl = must('bad-field', cleanUrlHost, CLEAN_URL);
const currency = must('no-currency', matches(/^[A-Z]{3}$/), 'Must be a currency code of three capitals, such as GBP.');
const methodToken = must(
  'bad-method',
  matches(/^[a-z][a-z0-9-]*(\/[0-9]+)?$/),
  'Must be a lowercase token such as none, card or delegation/1.',
);

function ownUrl(rule: AgentRule): Check {
  return (value, path, context) => {
    const host = cleanUrlHost(value);
    const { domain } = context.document;
    if (!host) context.refuse(rule, path, CLEAN_URL);
    else if (isDomain(domain) && !isSameDomain(host, domain)) {
      context.refuse('cross-domain-endpoint', path, `${host} is neither ${domain} nor a subdomain of it.`);
    }
  };
}

const isHttp = matches(/^http:/i);
const ownEndpoint = ownUrl('bad-endpoint');
const endpoint: Check = (value, path, context) => {
  if (isHttp(value)) context.refuse('http-endpoint', path, 'Endpoints must use https.');
  else ownEndpoint(value, path, context);
};

const price = closed(
  {
    amount: must('float-price', isCount(0), 'Must be a whole number of minor units, such as 2500 for 25.00.'),
    currency,
    per: optional(text),
  },
  'float-price',
  'A price is an object such as {"amount": 2500, "currency": "GBP"}.',
);

const capability = closed({
  id: all(
    must('capability-not-verb', isToken, 'Must be a lowercase verb such as quote, book or refund.'),
    must('department-capability', (id) => !DEPARTMENTS.includes(id), 'Name an action, not a department.'),
    (id, _path, context) => context.capabilityIds.add(id),
  ),
  description: optional(text),
  method: optional(oneOf('GET', 'POST', 'PUT', 'PATCH', 'DELETE')),
  endpoint: required(endpoint, 'no-endpoint'),
  schema: required(must('bad-schema-link', cleanUrlHost, CLEAN_URL), 'no-schema-link'),
  price: optional(
    all(price, (_price, path, context) => {
      if (context.document.payment !== undefined) return;
      context.refuse('price-without-payment', path, 'A price needs a way to pay. Add a "payment" section.');
    }),
  ),
});

const isPlaceholder = matches(/^you@example\.com$/i);
const accountable = closed(
  {
    name: must('no-accountable-human', isText, 'Name the person who answers for this interface.'),
    email: all(
      must('no-accountable-human', matches(/^[^@\s]+@[^@\s.]+\.[^@\s]+$/), 'Must be a mailbox that somebody reads.'),
      must('placeholder-contact', (email) => !isPlaceholder(email), "Replace the template's placeholder address."),
    ),
  },
  'no-accountable-human',
  'Give the name and email of an accountable person.',
);

const declaredCapability: Check = (id, path, context) => {
  if (typeof id !== 'string') context.refuse('bad-field', path, 'Must be the id of a capability.');
  else if (!context.capabilityIds.has(id)) {
    context.refuse('approval-unknown-capability', path, `No capability has the id "${id}".`);
  }
};

const policies = closed({
  rateLimit: optional(
    closed({
      requests: must('bad-field', isCount(1), 'Must be a whole number, at least 1.'),
      per: oneOf('second', 'minute', 'hour', 'day'),
    }),
  ),
  jurisdictions: optional(list(must('bad-field', matches(/^[A-Z]{2}$/), 'Must be a country code such as GB.'))),
  humanApprovalAtOrAbove: optional(price),
  humanApprovalFor: optional(list(declaredCapability, { mayBeEmpty: true })),
  terms: optional(anyUrl),
});

const auth = closed({
  method: methodToken,
  issuer: optional(anyUrl),
  scopes: optional(list(text, { mayBeEmpty: true })),
  detail: optional(text),
});

const payment = closed({
  method: methodToken,
  currencies: optional(list(currency, { rule: 'no-currency' })),
  terms: optional(anyUrl),
  detail: optional(text),
});

const root = closed({
  contract: required(must('wrong-contract', (value) => value === 'agent/1', 'Must be "agent/1".')),
  domain: required(must('bad-domain', isDomain, 'Must be a lowercase host name with no scheme, port or path.')),
  org: required(must('bad-org', matches(/^org\/[a-z0-9]+(-[a-z0-9]+)*$/), 'Must look like org/example-shop.')),
  accountable,
  updated: required(must('bad-date', (value) => ISO_DATE.safeParse(value).success, 'Must be a real date, YYYY-MM-DD.')),
  capabilities: required(all(list(capability, { rule: 'no-capabilities' }), unique('id', 'duplicate-capability'))),
  auth: required(all(list(auth), unique('method', 'duplicate-method'))),
  payment: optional(all(list(payment), unique('method', 'duplicate-method'))),
  policies: optional(policies),
  handshake: optional(ownUrl('bad-field')),
  frontdoor: optional(ownUrl('bad-field')),
});

/** Checks an agent/1 document and lists every refusal. `domain` is the one it was asked of, if it was fetched. */
export function checkAgentDocument(document: unknown, { domain }: { domain?: string } = {}): AgentCheck {
  if (!isObject(document)) {
    return { valid: false, errors: [problem('not-an-object', [], 'The document must be a JSON object.')] };
  }
  const errors: Problem<AgentRule>[] = [];
  const refuse: Context['refuse'] = (rule, path, message) => errors.push(problem(rule, path, message));
  root(document, [], { document, capabilityIds: new Set(), refuse });
  if (domain !== undefined && isDomain(document.domain) && !isSameDomain(document.domain, domain)) {
    refuse('domain-mismatch', ['domain'], `The document speaks for ${document.domain}, but came from ${domain}.`);
  }
  return { valid: errors.length === 0, errors };
}
