import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { UserError } from '../../src/support/errors.js';
import { TextPipeline } from '../../src/text/pipeline.js';
import { textSettings, weightingSettings } from '../../src/text/settings.js';
import { fixture, scratchFolder } from '../support/helpers.js';
import { awkwardText, fit, wordsOf } from './support.js';

const { ensureCorpus } = vi.hoisted(() => ({ ensureCorpus: vi.fn() }));
vi.mock('../../src/data/corpora/store.js', () => ({ ensureCorpus }));

const golden = JSON.parse(readFileSync(fixture('text/weighting.json'), 'utf8'));
const weightsOf = ({ words }) => words.map((word) => word.weight);
const near = (values) => values.map((value) => expect.closeTo(value, 10));

function listFile(content) {
  const path = join(scratchFolder(), 'stop.txt');
  writeFileSync(path, content);
  return path;
}

describe('weights', () => {
  const scales = {
    none: () => 1,
    l2: (weights) => Math.hypot(...weights),
    mean: (weights) => weights.reduce((a, b) => a + b) / weights.length,
  };
  for (const type of ['itf-idf', 'tf-idf']) {
    it.each(Object.keys(scales))(`${type} with normalize: %s matches jieba and scikit-learn`, async (normalize) => {
      const { pipeline } = await fit(golden.train, { weighting: { type, normalize } });
      for (const expected of golden.texts) {
        const analysed = pipeline.analyse(expected.text);
        const scale = scales[normalize](expected[type]);
        expect(wordsOf(analysed)).toEqual(expected.words);
        expect(weightsOf(analysed)).toEqual(near(expected[type].map((weight) => weight / scale)));
      }
    });
  }

  it('are all 1 without weighting, and no frequencies are kept', async () => {
    const { pipeline, analysed } = await fit(['银行提高利率'], { weighting: { type: 'none' } });
    expect(weightsOf(analysed[0])).toEqual([1, 1, 1]);
    expect(pipeline.state.documentFrequencies).toEqual([]);
  });

  it.each([
    ['𠮷', {}, 0.6],
    ['政协', {}, 0.6],
    ['非常', {}, 0.3],
    ['😀', {}, 0.1],
    ['2008', { english: 'alpha' }, 0.1],
    ['NBA', {}, 0.1],
    ['ＮＢＡ', { english: 'alpha' }, 0.6],
    ['的', { gamma: 0.2 }, 0.2],
    ['的', { gamma: 0, normalize: 'mean' }, 0],
  ])('give %s with %o the factor %d', async (word, factors, expected) => {
    const { analysed } = await fit([word], { weighting: { type: 'itf-idf', normalize: 'none', ...factors } });
    expect(weightsOf(analysed[0])).toEqual([expected]);
  });

  it('count a word as one term in any case and width', async () => {
    const { pipeline } = await fit(['NBA nba', 'ＮＢＡ', 'constructor']);
    expect(pipeline.state.documentFrequencies).toEqual([
      ['constructor', 1],
      ['nba', 2],
    ]);
  });
});

describe('words', () => {
  it.each([
    ['', []],
    [' \t\u3000\u200b', []],
    ['落户', ['落户']],
    ['？！', ['？', '！']],
    ['NBA季后赛 iPhone15𠮷😀涨3%', ['NBA', '季后赛', 'iPhone15', '𠮷', '😀', '涨', '3']],
    ['ＷＴＯ与２００８ café привет', ['ＷＴＯ', '与', '２００８', 'café', 'привет']],
    ['👨‍👩‍👧👍🏽好', ['👨‍👩‍👧', '👍🏽', '好']],
  ])('of %j', async (text, expected) => {
    expect(wordsOf((await fit([text])).analysed[0])).toEqual(expected);
  });

  it('include punctuation on request', async () => {
    const { analysed } = await fit(['好， 好！'], { text: { dropPunctuation: false } });
    expect(wordsOf(analysed[0])).toEqual(['好', '，', '好', '！']);
  });

  it('outside the dictionary are joined by the HMM and weigh as nouns', async () => {
    const weighting = { type: 'itf-idf', normalize: 'none' };
    expect(wordsOf((await fit(['杭研'], { weighting })).analysed[0])).toEqual(['杭', '研']);
    const { analysed } = await fit(['杭研'], { text: { hmm: true }, weighting });
    expect(analysed[0].words).toEqual([{ start: 0, end: 2, text: '杭研', tag: 'x', weight: 0.6 }]);
  });

  it('stop at maxCharacters, with a warning', async () => {
    const { analysed, reporter } = await fit(['银行提高利率', '银行'], { text: { maxCharacters: 4 } });
    expect(wordsOf(analysed[0])).toEqual(['银行', '提高']);
    expect(reporter.warnings).toEqual([expect.stringMatching(/1 of 2 .*text\.maxCharacters/)]);
  });

  it.each(['after', 'before'])('lie in order at their spans, with stop words dropped %s', async (dropStopWords) => {
    const { pipeline } = await fit(golden.train, { text: { stopWords: [listFile('的\na')], dropStopWords } });
    const property = fc.property(awkwardText, (input) => {
      const { text, words } = pipeline.analyse(input);
      for (const [index, word] of words.entries()) {
        expect(text.slice(word.start, word.end)).toBe(word.text);
        expect(word.text).toMatch(/^\S+$/);
        expect(word.start).toBeGreaterThanOrEqual(words[index - 1]?.end ?? 0);
        expect(word.weight).toBeGreaterThan(0);
      }
      expect(wordsOf({ words }).join('').split('涨').length).toBe(input.split('涨').length);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('stop words', () => {
  it('go after or before the encoder', async () => {
    const text = '球队的比赛，NBA the finals';
    const stopWords = [listFile('的'), listFile('the')];
    const [after] = (await fit([text], { text: { stopWords } })).analysed;
    const [before] = (await fit([text], { text: { stopWords, dropStopWords: 'before' } })).analysed;
    expect(after.text).toBe(text);
    expect(before.text).toBe('球队比赛NBA finals');
    expect(wordsOf(after)).toEqual(['球队', '比赛', 'NBA', 'finals']);
    expect(wordsOf(before)).toEqual(wordsOf(after));
    expect(weightsOf(before)).toEqual(weightsOf(after));
  });

  it.each(['after', 'before'])('stay in a text that has nothing else (%s)', async (dropStopWords) => {
    const { analysed } = await fit(['的了吗'], { text: { stopWords: [listFile('的\n了\n吗')], dropStopWords } });
    expect(analysed[0].text).toBe('的了吗');
    expect(wordsOf(analysed[0])).toEqual(['的', '了', '吗']);
  });

  it('are read through a BOM, CRLF, blank lines, padding and capitals', async () => {
    const stopWords = [listFile('\ufeff的\r\n\r\n THE\u3000\r\n,\r\nthe')];
    const { pipeline, reporter } = await fit([], { text: { stopWords } });
    expect(pipeline.state.stopWords).toEqual([',', 'the', '的']);
    expect(wordsOf(pipeline.analyse('THE比赛的The'))).toEqual(['比赛']);
    expect(reporter.warnings).toEqual([]);
  });

  it.each([
    ['的\n了，吗\n', /stop\.txt:2: .* not one word/],
    ['\n\n', /holds no stop words/],
  ])('in a file like %j get a warning', async (content, warning) => {
    const { reporter } = await fit([], { text: { stopWords: [listFile(content)] } });
    expect(reporter.warnings).toEqual([expect.stringMatching(warning)]);
  });

  it('in a missing or GBK file are refused, by name', async () => {
    const gbk = listFile(Buffer.from([0xb5, 0xc4]));
    await expect(fit([], { text: { stopWords: [gbk] } })).rejects.toThrow(
      new UserError(`text.stopWords: ${gbk}: not UTF-8 text; save the file as UTF-8`, { cause: expect.any(Error) }),
    );
    await expect(fit([], { text: { stopWords: [`${gbk}x`] } })).rejects.toThrow(/stopWords: .*stop\.txtx: no such/);
  });

  it("merge the paper's three lists, which spare acronyms", async () => {
    const folder = scratchFolder();
    for (const [name, word] of Object.entries({ hit: '的', scu: '非常', baidu: 'it' })) {
      writeFileSync(join(folder, `${name}_stopwords.txt`), word);
    }
    ensureCorpus.mockResolvedValue(folder);
    const { analysed } = await fit(['It 非常的 IT'], { text: { stopWords: 'paper' } });
    expect(wordsOf(analysed[0])).toEqual(['IT']);
  });
});

describe('state', () => {
  it('gives the same analysis through JSON, with the stop-word file gone', async () => {
    const path = listFile('的');
    const { pipeline, analysed, settings } = await fit(golden.train, { text: { stopWords: [path] } });
    rmSync(path);
    const restored = await TextPipeline.restore(settings, JSON.parse(JSON.stringify(pipeline.state)));
    expect(golden.train.map((text) => restored.analyse(text))).toEqual(analysed);
  });

  it('depends neither on row order nor on texts analysed later', async () => {
    const { pipeline } = await fit(golden.train);
    pipeline.analyse('农民收割小麦');
    expect(pipeline.state).toEqual((await fit(golden.train.toReversed())).pipeline.state);
  });

  it('counts every text of a corpus that is read in several parts', async () => {
    const { pipeline, reporter } = await fit(new Array(4500).fill('银行'));
    expect(pipeline.state).toMatchObject({ documents: 4500, documentFrequencies: [['银行', 4500]] });
    expect(reporter.tasks).toMatchObject([{ total: 4500, done: 4500 }]);
  });
});

it('settings refuse a bare path for stopWords, and factors for tf-idf', () => {
  expect(() => textSettings.parse({ stopWords: 'stop.txt' })).toThrow(/list of files/);
  expect(() => weightingSettings.parse({ type: 'tf-idf', alpha: 0.5 })).toThrow(/alpha/);
});
