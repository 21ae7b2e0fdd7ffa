import type { z } from 'zod';
import { printable } from '../json.ts';

/** One thing wrong with a document. `path` reads like `intents[0].price.amount`; the root is `$`. */
export interface Problem<Rule extends string = string> {
  readonly rule: Rule;
  readonly path: string;
  readonly message: string;
}

export type Path = readonly PropertyKey[];

export function problem<Rule extends string>(rule: Rule, path: Path, message: string): Problem<Rule> {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${printable(String(step), 100)}`));
  return { rule, path: steps.join('').replace(/^\./, '') || '$', message: printable(message) };
}

export function problemsOf<Rule extends string>(rule: Rule, issues: readonly z.core.$ZodIssue[], base: Path = []) {
  return issues.map((issue) => problem(rule, [...base, ...issue.path], issue.message));
}

const SUMMARY_LENGTH = 5;

/** The first few problems as one line. */
export function summarize(problems: readonly Problem[]): string {
  const shown = problems.slice(0, SUMMARY_LENGTH).map(({ path, message }) => `${path}: ${message}`);
  if (problems.length > SUMMARY_LENGTH) shown.push(`and ${problems.length - SUMMARY_LENGTH} more`);
  return shown.join('; ');
}
