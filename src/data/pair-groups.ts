// Which text of a pair decides its side of a split. A model that has seen a title with some keywords knows something
// about that title with any others, so a score on new titles needs all its pairs on one side.
import { countBy } from './formats/sheet.js';
import { partsOf } from './pairs.js';
import { MOST_COPIES } from './text-keys.js';

/** Fewer texts than this, each in many pairs, are a fixed list, such as the aspects of a review. They recur in use too. */
const FEWEST_TEXTS = 30;
/** A text with more of the pairs than this would take up most of a held-out part. */
const LARGE_SHARE = 0.05;

/** For each pair, the text by which it is grouped: its first, or else its second, or else the whole pair. */
export function groupingTextsOf(pairs: string[]): string[] {
  const parts = pairs.map(partsOf);
  for (const side of [0, 1]) {
    const counts = countBy(parts, (own) => own[side]);
    if (counts.size < Math.min(FEWEST_TEXTS, pairs.length / MOST_COPIES) || counts.size === 1) continue;
    const most = Math.max(MOST_COPIES, LARGE_SHARE * pairs.length);
    const all = new Set(parts.map((own) => JSON.stringify(own)));
    return parts.map((own, at) => {
      // A pair that is there in both orders goes with its mirror image.
      const text = all.has(JSON.stringify(own.toReversed())) ? own.toSorted()[0] : own[side];
      return text === '' || (counts.get(text) ?? 0) > most ? pairs[at] : text;
    });
  }
  return pairs;
}
