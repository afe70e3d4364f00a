import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadClassifier } from '../../src/index.js';
import { exported, randomCheckpoint, readJsonIn } from '../export/support.js';
import { fixture, scratchFolder } from '../support/helpers.js';
import { start } from '../support/processes.js';
import { headlines, LEARNED, MLP, smallProject, TINY_BERT, writeRows } from '../support/runs.js';

const python = process.env.ACBILSTM_TEST_PYTHON;

const PIECES = [
  ...['足球', '比赛', '银行贷款', '学生的', '很好', '了', '组图', '體育', '灣', '𠮷', '㈱', 'B超', 'T恤'],
  ...['NBA', 'ＭＶＰ', 'IT', 'it', 'the', "don't", 'it’s', " 's", 'café', 'e\u0301', 'ΣΑΣ', 'İ', 'C++', 'DSC-T110'],
  ...['3.5%', '25+5', '12:30', '７', '@who', 'http://a.cn/b', '&amp;', '[MASK]', '😀', '👍🏽', '👨‍👩‍👧', '🇨🇳'],
  ...[
    '，',
    '……',
    '-',
    '.',
    ' ',
    ' ',
    '  ',
    '\t',
    '\n',
    '\u3000',
    '\ufeff',
    '\u200b',
    '\x1c',
    '\x85',
    '\ufdd0',
    '\ud83d',
  ],
];
const textOf = fc.array(fc.constantFrom(...PIECES), { maxLength: 14, size: 'max' }).map((pieces) => pieces.join(''));
const TEXTS = [...headlines(6).map(([text]) => text), '', ...fc.sample(textOf, { numRuns: 150, seed: 1 })];
const PAIRS = TEXTS.map((text, at) => [text, at % 9 ? TEXTS.at(-at) : '']);

/** The awkward pieces are in the training texts too, so that a model has terms for them. */
const ROWS = headlines(120).map(([text, label], at) => [text + TEXTS[at].replace(/[\p{Cc}\p{Cs}]/gu, ''), label]);
const NAMES = { 体育: '文##体育', 教育: '文##教育', 财经: '"""\\{财经}' };
const TREE = ROWS.map(([text, label]) => [text, NAMES[label]]);
const twoEach = (rows) =>
  rows.map(([text, label], at) => [text + rows.at(at - 1)[0], `${label}|${rows.at(at - 1)[1]}`]);

async function trained(settings, { rows = ROWS, header = undefined, set = undefined } = {}) {
  const project = smallProject({ ...settings, training: { epochs: 1, batchSize: 128, ...settings.training } });
  writeRows(project.data, rows, header);
  return (await project.train({ set })).checkpoint;
}
const onPairs = (settings) =>
  trained(settings, {
    rows: ROWS.map(([text, label], at) => [text, ROWS.at(-at % 3 ? -at : at)[0].slice(0, 9), label]),
    header: ['text', 'text_pair', 'label'],
  });
const bert = (encoder, settings) => ({ model: MLP, encoder: { ...TINY_BERT, maxTokens: 20, ...encoder }, ...settings });
const [SVM, BLEND] = [{ model: { type: 'svm' } }, { training: { blend: 'svm' } }];
const SEVERAL = { 'data.labelSeparator': '|' };
const ENGLISH = { segmenter: 'english', text: { stopWords: 'english', dropStopWords: 'before' } };

const MODELS = {
  'a blend on frozen BERT': () => trained(bert({ precision: 'int8' }, BLEND)),
  'a blend over adapters': () => trained(bert({ trainLayers: 1, adapterRank: 2 }, BLEND)),
  'a prompt': () => trained(bert({ cut: 'head-tail' }, { model: { type: 'prompt', prompt: '比[MASK][MASK]' } })),
  'cls on pairs, blended': () => onPairs(bert({ trainLayers: 1 }, { model: { type: 'cls' }, ...BLEND })),
  'weighted words of pairs': () => onPairs(bert({ cut: 'head-tail' }, { text: { unit: 'word', maxCharacters: 30 } })),
  'BERT after dropping words': () => randomCheckpoint(bert({}, { text: { dropStopWords: 'before' } })),
  'BERT with no words': () =>
    randomCheckpoint(bert({}, { weighting: { type: 'none' }, text: { dropPunctuation: false } })),
  'XLM-RoBERTa': () => randomCheckpoint(bert({ model: fixture('architectures', 'xlm-roberta'), maxTokens: 12 })),
  'learned characters': () =>
    trained({ model: MLP, encoder: LEARNED, text: { hmm: true }, weighting: { normalize: 'l2' } }),
  'learned English words': () =>
    trained({ ...ENGLISH, model: MLP, encoder: LEARNED, text: { ...ENGLISH.text, unit: 'word', keywords: 40 } }),
  'static vectors': () => fixture('format-1', 'static'),
  'sums of vectors': () => fixture('format-1', 'vector-svm'),
  'an SVM on words': () => trained({ model: { type: 'svm', unit: 'word', maxNgram: 2 } }),
  'an English SVM': () => trained({ ...SVM, segmenter: 'english', text: { maxCharacters: 25 } }),
  'a sparse SVM': () => fixture('format-2', 'sparse-svm'),
  'a student on pairs': () => onPairs({ model: { type: 'student' } }),
  'several labels': () => trained(SVM, { rows: twoEach(ROWS), set: SEVERAL }),
  'a hierarchy': () => trained(SVM, { rows: TREE }),
  'several paths': () => trained(SVM, { rows: twoEach(TREE), set: SEVERAL }),
  'an earlier export': () => fixture('format-2', 'exported'),
};

const AS_MODULE = `
import json, sys
from model.predict import Model, predict
texts, thresholds = json.load(sys.stdin)
Model().check()
print(json.dumps([predict(texts, threshold) for threshold in thresholds]))
`;

function run(words, input = '', options = {}) {
  const { child, ended } = start(python, words, options);
  child.stdin.end(input);
  return ended;
}

/** A matcher of the same JSON, but for the last digits of its numbers. */
const roughly = (value) =>
  JSON.parse(JSON.stringify(value), (_, own) => (typeof own === 'number' ? expect.closeTo(own, 3) : own));

describe.skipIf(!python)("an export's predict.py", () => {
  test.each(Object.keys(MODELS))('answers as acbilstm does for %s', async (name) => {
    const { folder, description } = await exported(await MODELS[name]());
    const texts = description.isPairs ? PAIRS : TEXTS;
    const classifier = await loadClassifier(folder);
    const plain = await classifier.predict(texts);
    // One that about half of the texts reach, and that no text is at.
    const tops = plain.map(({ probabilities }) => Math.max(...Object.values(probabilities))).sort();
    const threshold = tops.find((top, at) => at > tops.length / 2 && top - tops[at - 1] > 2e-5) - 1e-5;
    const unsure = await classifier.predict(texts, { threshold });
    await classifier.dispose();
    expect(unsure).not.toEqual(plain);

    const input = JSON.stringify([texts, [null, threshold]]);
    const { stdout, stderr } = await run(['-X', 'utf8', '-c', AS_MODULE], input, { cwd: dirname(folder) });
    expect(stderr).toBe('');
    expect(JSON.parse(stdout)).toEqual(roughly([plain, unsure]));
  });

  test('is a command, for arguments and for lines', async () => {
    const { runner } = await exported(await onPairs(SVM));
    const linesOf = ({ stdout }) => stdout.trimEnd().split('\n').map(JSON.parse);
    const ofWords = linesOf(await run([runner, '足球', '--threshold', '1', '比赛\u2028', '', '']));
    expect(ofWords).toMatchObject([
      { text: '足球', pair: '比赛\u2028', label: null },
      { text: '', pair: '' },
    ]);
    const asWindows = { env: { ...process.env, PYTHONIOENCODING: 'gbk' } };
    const ofLines = await run([runner, '--threshold=1'], '\ufeff足球\t比赛\u2028\r\n\t', asWindows);
    expect([linesOf(ofLines), ofLines.stdout.includes('\u2028')]).toEqual([ofWords, false]);

    const { child } = start(python, [runner]);
    child.stdin.write('足球\t比赛\n');
    expect(JSON.parse((await once(child.stdout, 'data'))[0]).pair).toBe('比赛');

    for (const [words, input, message] of [
      [[runner, '足球'], '', 'has no second'],
      [[runner], '足\t球\n比赛\n', 'stdin:2: the model reads pairs'],
      [[runner], Buffer.of(0xd7, 0xe3), 'stdin:1: not UTF-8'],
      [[runner, '--threshold', '80', '足', '球'], '', 'from 0 to 1'],
      // With this flag, Python finds no installed package.
      [['-S', runner, '足', '球'], '', 'needs the Python package numpy'],
    ]) {
      const { code, stderr } = await run(words, input);
      expect([code, stderr]).toEqual([2, expect.stringMatching(`^error: .*${message}.*\n$`)]);
    }
  });

  test('refuses what is no list of texts, other inputs or answers in its check, and other versions', async () => {
    const out = join(scratchFolder(), '模型');
    const { folder, runner, description } = await exported(fixture('format-1', 'svm'), { out });
    for (const texts of ['"abc"', '["a", None]', '[("a", "b")]']) {
      const { stderr } = await run(['-c', `from predict import predict; predict(${texts})`], '', { cwd: folder });
      expect(stderr).toMatch(/TypeError: .*(give a list|texts\[\d\])/);
    }
    expect(await run([runner, '--check'])).toMatchObject({ code: 0, stdout: expect.stringContaining('to within') });
    const [first] = readJsonIn(folder, 'samples.json');
    for (const [change, message] of [
      [{ inputs: { ngram_ids: [-1] } }, 'its input ngram_ids differs'],
      [{ probabilities: first.probabilities.map((p) => p + 0.01) }, 'off by 0.01'],
    ]) {
      writeFileSync(join(folder, 'samples.json'), JSON.stringify([{ ...first, ...change }]));
      expect(await run([runner, '--check'])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    }
    for (const requirement of ['numpy<1', 'numpy>=1,<1.2', 'numpy>=100']) {
      const changed = { ...description, runner: { ...description.runner, requirements: [requirement] } };
      writeFileSync(join(folder, 'export.json'), JSON.stringify(changed));
      expect((await run([runner, '足球'])).stderr).toContain(`needs ${requirement}, and version`);
    }
  });
});
