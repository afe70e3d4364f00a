// The fonts that a PDF embeds, all under the SIL Open Font License. Fontsource ships each as slices of a few hundred
// characters, which take 10 MB in all. A figure opens only the slices that it needs.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { create, type Font } from 'fontkit';
import { memoize } from '../../support/collections.js';

/** A character comes from the first that has it: Simplified Chinese and Latin, then Greek, then Traditional Chinese. */
const FAMILIES = ['noto-sans-sc', 'source-sans-3', 'noto-sans-tc'];
const REGULAR = { wght: 400 };

const require = createRequire(import.meta.url);

const slicesOf = memoize((family: string) => {
  const ranges: Record<string, string> = require(`@fontsource-variable/${family}/unicode.json`);
  // The last slices have the commonest characters, so they go first, as in CSS.
  return Object.entries(ranges)
    .reverse()
    .map(([name, list]) => ({
      file: `@fontsource-variable/${family}/files/${family}-${name.replace(/[[\]]/g, '')}-wght-normal.woff2`,
      ranges: list.split(',').map((range) => range.split('-').map((end) => Number.parseInt(end.replace('U+', ''), 16))),
    }));
});

export const openSlice = memoize((file: string) =>
  (create(readFileSync(require.resolve(file))) as Font).getVariation(REGULAR),
);

/** The file of the slice that has this character, if any does. */
export const sliceWith = memoize((point: number): string | undefined => {
  for (const family of FAMILIES) {
    for (const { file, ranges } of slicesOf(family)) {
      const isListed = ranges.some(([first, last = first]) => point >= first && point <= last);
      if (isListed && openSlice(file).hasGlyphForCodePoint(point)) return file;
    }
  }
  return undefined;
});
