import fc from 'fast-check';
import { expect, it } from 'vitest';
import { alignUnits } from '../../src/text/align.js';

const word = (start, end, weight) => ({ start, end, weight, text: '', tag: 'n' });
const span = (start, end) => ({ start, end });
const unit = (firstToken, tokenCount, weight) => ({ firstToken, tokenCount, weight });

it('skips special tokens, dropped words and words past the cut', () => {
  const words = [word(0, 2, 1), word(3, 4, 2), word(4, 5, 4), word(5, 7, 8)];
  const tokens = [span(0, 0), span(0, 1), span(1, 2), span(2, 3), span(3, 5), span(0, 0)];
  expect(alignUnits(words, tokens, 'word')).toEqual([unit(1, 2, 1), unit(4, 1, 2), unit(4, 1, 4)]);
  expect(alignUnits(words, tokens, 'token')).toEqual([unit(1, 1, 1), unit(2, 1, 1), unit(4, 1, 3)]);
  expect(alignUnits([], tokens, 'word')).toEqual([]);
});

it('agrees with comparing every word with every token', () => {
  /** Spans in order, each starting `gap` after the last one's end. A gap of -1 shares a character. */
  const spans = (smallestGap) =>
    fc.array(fc.tuple(fc.integer({ min: smallestGap, max: 2 }), fc.integer({ min: 1, max: 4 }))).map((steps) => {
      let end = 1;
      return steps.map(([gap, length]) => {
        end += gap + length;
        return span(end - length, end);
      });
    });
  const overlap = (a, b) => a.start < b.end && b.start < a.end;

  const property = fc.property(spans(0), spans(-1), (wordSpans, tokenSpans) => {
    const words = wordSpans.map(({ start, end }, index) => word(start, end, index + 1));
    const tokens = [span(0, 0), ...tokenSpans, span(0, 0)];
    const byWord = words.flatMap((one) => {
      const hits = [...tokens.keys()].filter((index) => overlap(one, tokens[index]));
      return hits.length > 0 ? [unit(hits[0], hits.length, one.weight)] : [];
    });
    const byToken = tokens.flatMap((token, index) => {
      const hits = words.filter((one) => overlap(one, token));
      return hits.length > 0 ? [unit(index, 1, hits.reduce((sum, one) => sum + one.weight, 0) / hits.length)] : [];
    });
    expect(alignUnits(words, tokens, 'word')).toEqual(byWord);
    expect(alignUnits(words, tokens, 'token')).toEqual(byToken);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
