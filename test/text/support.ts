import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { TextPipeline } from '../../src/text/pipeline.js';
import { segmenterSetting, textSettings, weightingSettings } from '../../src/text/settings.js';
import { corporaRoot, fixture, recordingReporter } from '../support/helpers.js';

export async function fit(texts, { segmenter, text = {}, weighting = { type: 'itf-idf' } } = {}) {
  const settings = {
    segmenter: segmenterSetting.parse(segmenter),
    text: textSettings.parse(text),
    weighting: weightingSettings.parse(weighting),
  };
  const reporter = recordingReporter();
  return { settings, reporter, ...(await TextPipeline.fit(settings, texts, reporter)) };
}

export const wordsOf = ({ words }) => words.map((word) => word.text);

/** Texts that mix words, any character at all, and the characters that upset offsets. */
export const awkwardText = fc.string({
  maxLength: 20,
  unit: fc.oneof(
    fc.constantFrom('季后赛', '涨', '的', 'NBA', 'a', '3', '%', ' ', '，', '[CLS]', '<mask>'),
    fc.constantFrom(...'𠮷😀㈱…İéＮ▁\u0301\u200d\u200b\0\r\n', '\ud800', '\udc00'),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
  ),
});

/** 500 titles from all over a real corpus: the same as the scripts in test/golden take. */
export function realTitles(file) {
  const lines = readFileSync(join(corporaRoot, file), 'utf8').split('\n').slice(1, -1);
  return lines
    .filter((_, index) => index % 16 === 0)
    .slice(0, 500)
    .map((line) => line.split('\t')[1]);
}

/** The share of Chinese characters that get the factor that Python's jieba gives them. */
export async function agreement(segmenter, hmm) {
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

export async function expectToKeepItsPlace(segmenter, hmm) {
  const { pipeline } = await fit([], { segmenter, text: { hmm } });
  const { words } = pipeline.analyse('NBA季后赛 iPhone15𠮷，银行提高2008');
  expect(wordsOf({ words })).toEqual(['NBA', '季后赛', 'iPhone15', '𠮷', '银行', '提高', '2008']);
  expect(words.map(({ tag }) => tag)).toEqual(['eng', 'nr', 'eng', 'x', 'n', 'v', 'm']);
  const property = fc.property(awkwardText, (text) => {
    expect(pipeline.analyse(`${text} 银行`).words.at(-1)).toMatchObject({ text: '银行', start: text.length + 1 });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
}
