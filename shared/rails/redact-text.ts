/** Parts of a parameter's name that mark its value as an access key, such as WooCommerce's `key`. */
const SECRET_PARAMETER = /key|token|secret|sig|auth|pass|credential|jwt|^code$|^session$/i;
const WEB_URL = /^https?:\/\//i;
const DIGIT_RUN = /(?<![\w.-])[2-6](?:[ -]?\d){12,18}(?![\w-])/g;

/** A URL without its password and access keys. A `content_id` hashes neither (core §1.2.2). Other text is unchanged. */
export function redactUrl(text: string): string {
  if (!WEB_URL.test(text) || !/[?@#]/.test(text) || !URL.canParse(text)) return text;
  const url = new URL(text);
  const parameters = [...url.searchParams];
  const kept = parameters.filter(([name]) => !SECRET_PARAMETER.test(name));
  const secretFragment = [...new URLSearchParams(url.hash.slice(1))].some(
    ([name, value]) => value && SECRET_PARAMETER.test(name),
  );
  if (kept.length === parameters.length && !secretFragment && url.username === '' && url.password === '') return text;
  url.search = new URLSearchParams(kept).toString();
  url.username = url.password = '';
  if (secretFragment) url.hash = '';
  return url.href;
}

function passesLuhn(run: string): boolean {
  const digits = [...run.replace(/\D/g, '')].reverse().map(Number);
  const doubled = (digit: number) => (digit > 4 ? digit * 2 - 9 : digit * 2);
  return digits.reduce((sum, digit, place) => sum + (place % 2 === 1 ? doubled(digit) : digit), 0) % 10 === 0;
}

export const maskCardNumbers = (text: string): string =>
  text.replace(DIGIT_RUN, (run) => (passesLuhn(run) ? '[card number]' : run));
