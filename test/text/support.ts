import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import fc from 'fast-check';
import { TextPipeline } from '../../src/text/pipeline.js';
import { segmenterSetting, textSettings, weightingSettings } from '../../src/text/settings.js';
import { corporaRoot, recordingReporter } from '../support/helpers.js';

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

export const hasNodeJieba = createRequire(import.meta.url)
  .resolve.paths('nodejieba')
  .some((folder) => existsSync(join(folder, 'nodejieba')));
