import { figure } from './measure.js';

const [WIDTH, GROUP_HEIGHT, BAR_START, BAR_WIDTH] = [720, 84, 130, 500];

/** An SVG with a pair of bars for each row, each pair on its own scale. */
export function chartOf(rows) {
  const groups = rows.map(({ work, ours, beside: [name, theirs] }, n) => {
    const bar = (label, value, y, colour) => {
      const width = Math.max(2, Math.round((BAR_WIDTH * value) / Math.max(ours, theirs)));
      return (
        `<text x="${BAR_START - 10}" y="${y + 13}" text-anchor="end">${label}</text>` +
        `<rect x="${BAR_START}" y="${y}" width="${width}" height="18" rx="3" fill="${colour}"/>` +
        `<text x="${BAR_START + width + 8}" y="${y + 13}">${figure(value)}</text>`
      );
    };
    const title = `<text x="20" y="16" font-weight="bold">${work}: ${figure(ours / theirs)}×</text>`;
    return `<g transform="translate(0 ${14 + n * GROUP_HEIGHT})">${title}${bar('Tributary', ours, 26, '#0b6f94')}${bar(name, theirs, 48, '#a9b4bf')}</g>`;
  });
  const size = `width="${WIDTH}" height="${rows.length * GROUP_HEIGHT + 16}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1c2530">`,
    `<rect ${size} rx="8" fill="#fff"/>`,
    ...groups,
    '</svg>\n',
  ].join('\n');
}
