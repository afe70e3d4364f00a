import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fixture, hasCorpora } from '../support/helpers.js';
import { awkwardText, fit, hasNodeJieba, realTitles, wordsOf } from '../text/support.js';

/** The share of Chinese characters that get the factor that Python's jieba gives them. */
async function agreement(segmenter, hmm) {
  const expected = readFileSync(fixture('text/factors.txt'), 'utf8').trim();
  const weighting = { type: 'itf-idf', normalize: 'none' };
  const titles = realTitles('thucnews/test.tsv');
  const full = await fit(titles, { segmenter, text: { hmm }, weighting });
  const plain = await fit(titles, { segmenter, text: { hmm }, weighting: { ...weighting, type: 'tf-idf' } });
  const factors = full.analysed.flatMap(({ words }, row) =>
    words.flatMap(({ text, weight }, index) => {
      const tenths = Math.round((10 * weight) / plain.analysed[row].words[index].weight);
      return (text.match(/[\u4e00-\u9fff]/g) ?? []).map(() => ({ 6: 'a', 3: 'b', 1: 'g' })[tenths]);
    }),
  );
  expect(factors).toHaveLength(expected.length);
  return factors.filter((factor, index) => factor === expected[index]).length / expected.length;
}

describe.for(['jieba', 'nodejieba'])('%s', (segmenter) => {
  const isAbsent = segmenter === 'nodejieba' && !hasNodeJieba;

  it.skipIf(isAbsent || !hasCorpora)("agrees with Python's jieba on the factors of real titles", async () => {
    const [off, on] = [await agreement(segmenter, false), await agreement(segmenter, true)];
    expect(off).toBeGreaterThan(0.97);
    expect(on).toBeGreaterThan(0.97);
  });

  it.skipIf(isAbsent).each([false, true])('keeps its place in awkward text, with hmm: %s', async (hmm) => {
    const { pipeline } = await fit([], { segmenter, text: { hmm } });
    const { words } = pipeline.analyse('NBA季后赛 iPhone15𠮷，银行提高2008');
    expect(wordsOf({ words })).toEqual(['NBA', '季后赛', 'iPhone15', '𠮷', '银行', '提高', '2008']);
    expect(words.map(({ tag }) => tag)).toEqual(['eng', 'nr', 'eng', 'x', 'n', 'v', 'm']);
    const property = fc.property(awkwardText, (text) => {
      expect(pipeline.analyse(`${text} 银行`).words.at(-1)).toMatchObject({ text: '银行', start: text.length + 1 });
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
