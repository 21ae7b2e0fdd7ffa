import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '../../../shared/vectors');
const present = existsSync(root);

if (!present && process.env.TRIBUTARY_REQUIRE_VECTORS) throw new Error(`The conformance vectors are missing: ${root}`);

export const vectorPath = (path) => join(root, path);
export const readVector = (path) => JSON.parse(readFileSync(vectorPath(path), 'utf8'));

/** `[name, content]` for each JSON file in a folder, ready for `test.each`. */
export function readVectors(folder) {
  const names = readdirSync(vectorPath(folder)).filter((name) => name.endsWith('.json'));
  return names.map((name) => [name.replace(/\.json$/, ''), readVector(join(folder, name))]);
}

/** A `describe` whose body runs only where the vectors are; elsewhere it shows as one skipped test. */
export function describeVectors(title, body) {
  if (present) describe(title, body);
  else test.skip(`${title} (../shared/vectors is absent)`, () => {});
}
