// Reads the manual: its pages, their examples and their links.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;

const markdownIn = (folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

/** Paths from the root of the repository. */
export const PAGES = [...markdownIn('.'), ...markdownIn('docs')];

export const textOf = (page) => readFileSync(join(ROOT, page), 'utf8');

export const blocksIn = (text) => [...text.matchAll(FENCE)].map(([, language, code]) => ({ language, code }));

const proseOf = (page) => textOf(page).replace(FENCE, '');

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

/** The page's relative links that lead to no file or no heading. */
export function brokenLinksOf(page) {
  const links = [...proseOf(page).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => link);
  return links.filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(page, '..', path) : page;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
}
