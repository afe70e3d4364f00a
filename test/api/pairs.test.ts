import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatCheck } from '../../src/cli/check.js';
import { pairOfLine, pairsOfWords } from '../../src/cli/lines.js';
import { checkData, distill, evaluate, exportModel, predictFile, train, writeFeatures } from '../../src/index.js';
import { loadRunConfig } from '../../src/runs/config.js';
import { recipeForSize } from '../../src/runs/default-recipe.js';
import { readCheckpoint, writeCheckpoint } from '../../src/storage/checkpoint.js';
import { RECORD } from '../../src/storage/checkpoint-files.js';
import { exported, readJsonIn } from '../export/support.js';
import { distance } from '../support/engines.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import { runCli, startCli } from '../support/processes.js';
import { headlines, LEARNED, MLP, predictWith, refusal, smallProject, TINY_BERT, writeRows } from '../support/runs.js';

const golden = JSON.parse(readFileSync(fixture('pairs.golden.json'), 'utf8'));
const HEADER = ['text', 'text_pair', 'label'];
/** A headline with its own start, and with that of the next one, which is on another topic. */
const ROWS = headlines(101).flatMap(([text], at, all) =>
  (at < 100 ? ['同', '异'] : []).map((label, next) => [text, all[at + next][0].slice(0, 6), label]),
);
const PAIRS = ROWS.slice(0, 4).map((row) => row.slice(0, 2));
const SVM = { model: { type: 'svm' } };

function project(settings, rows = ROWS) {
  const own = smallProject({ ...settings, training: { epochs: 1, batchSize: 64, ...settings.training } });
  writeRows(own.data, rows, HEADER);
  return own;
}

const valuesOf = (predictions) => predictions.flatMap(({ probabilities }) => Object.values(probabilities));
const fileOf = (name, rows, header) => writeRows(join(scratchFolder(), name), rows, header);

async function predictionsIn(checkpoint, data, set = undefined) {
  const predictions = [];
  for await (const prediction of predictFile({ checkpoint, data, set })) predictions.push(prediction);
  return predictions;
}

function expectNoSeparatorIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => !/\.(safetensors|onnx|py)$/.test(name));
  const holdsIt = (path) => statSync(path).isFile() && /\ufdd0|\\ufdd0/.test(readFileSync(path, 'utf8'));
  expect(names.filter((name) => holdsIt(join(folder, name)))).toEqual([]);
}

describe('an SVM on pairs', () => {
  test('learns what the joined texts cannot teach, and so does its student', async () => {
    const { train, folder, data } = project(SVM);
    const { checkpoint, test, sample, rows } = await train();
    const joined = await train({ out: join(folder, 'joined'), set: { 'data.text': ['text', 'text_pair'] } });
    expect([test.accuracy, joined.test.accuracy < 0.9]).toEqual([1, true]);
    expect(ROWS.map((row) => row.slice(0, 2))).toContainEqual([sample.text, sample.pair]);
    expect(await evaluate({ checkpoint })).toEqual(test);
    expect((await evaluate({ checkpoint, data })).leftOut.trained).toBe(rows.train);

    const student = await distill({ checkpoint, out: join(folder, 'student') });
    expect(student.student.test.accuracy).toBe(1);
    expect((await exported(student.checkpoint)).description.onnx.steps.join()).toContain('each of the two texts');
    expectNoSeparatorIn(folder);
  });

  test('reads a pair alike from the library, files, arguments and stdin, and refuses a single text', async () => {
    const { checkpoint } = await project(SVM).train();
    const expected = await predictWith(checkpoint, PAIRS);
    expect(expected.map(({ text, pair, label }) => [text, pair, label])).toEqual(ROWS.slice(0, 4));
    for (const file of [
      fileOf('a.tsv', PAIRS, ['Sentence1', 'Sentence2']),
      fileOf('a.txt', PAIRS.slice(1), PAIRS[0]),
    ]) {
      expect(await predictionsIn(checkpoint, file)).toEqual(expected);
    }
    const command = ['predict', '--checkpoint', checkpoint];
    const input = `${PAIRS[0].join('\t')}\n`;
    const piped = startCli(command);
    piped.child.stdin.end(input);
    const [byWords, byLines] = await Promise.all([runCli([...command, ...PAIRS[0]]), piped.ended]);
    expect(byWords.stdout).toMatch(new RegExp(`^同\t[\\d.]+%\t${input}$`));
    expect(byLines.stdout).toBe(byWords.stdout);

    expect(await refusal(predictWith(checkpoint, PAIRS[0]))).toContain(
      'reads pairs of texts, and texts[0] is one text',
    );
    const single = fileOf('single.tsv', headlines(6));
    expect(await refusal(predictionsIn(checkpoint, single))).toContain("the model's training texts are pairs");
    expect(await refusal(evaluate({ checkpoint, data: single }))).toContain("the model's training texts are pairs");
  });
});

test('a line has one tab between its texts, and a command line has two texts for each pair', () => {
  expect(['甲\t乙', '甲\t', ''].map((line) => pairOfLine(line, 'stdin:1'))).toEqual([
    ['甲', '乙'],
    ['甲', ''],
    ['', ''],
  ]);
  expect(() => pairOfLine('甲 乙', 'stdin:7')).toThrow(/^stdin:7: .* this has none/);
  expect(() => pairOfLine('甲\t乙\t同', 'stdin:7')).toThrow('this has 2 tabs');
  expect(pairsOfWords(['甲\t乙', '丙\t丁'])).toEqual(pairsOfWords(['甲', '乙', '丙', '丁']));
  expect(() => pairsOfWords(['甲', '乙', '丙'])).toThrow('"丙" has no second');
});

describe('a model of single texts', () => {
  test('refuses pairs, unless it is told to read their first texts', async () => {
    const { checkpoint } = await smallProject(SVM).train();
    const file = fileOf('pairs.tsv', PAIRS, HEADER.slice(0, 2));
    expect(await refusal(predictWith(checkpoint, PAIRS))).toContain('reads single texts, and texts[0] is a pair');
    expect(await refusal(predictionsIn(checkpoint, file))).toContain('add --set data.pair=none');
    expect(await refusal(predictionsIn(checkpoint, file, ['data.pair=text_pair']))).toContain('cannot read pairs');
    const firsts = PAIRS.map(([text]) => text);
    expect(await predictionsIn(checkpoint, file, ['data.pair=none'])).toEqual(await predictWith(checkpoint, firsts));
  });

  test('whose run passed over a text_pair column, with no setting, goes on doing so', async () => {
    const rows = headlines(60).map(([text, label]) => [text, '旁注', label]);
    const { train, folder, data } = project(SVM, rows);
    const { checkpoint, test } = await train({ set: ['data.pair=none'] });
    const files = await readCheckpoint(join(checkpoint, 'best'));
    const record = JSON.parse(Buffer.from(files[RECORD]).toString());
    delete record.config.data.pair;
    const stored = join(folder, 'stored');
    await writeCheckpoint(stored, { ...files, [RECORD]: JSON.stringify(record) });
    expect(await evaluate({ checkpoint: stored })).toEqual(test);
    expect((await predictionsIn(stored, data))[0]).toEqual((await predictWith(stored, [rows[0][0]]))[0]);
  });
});

describe('BERT on pairs', () => {
  test('is adapted by default at any size, under the pooler unless a setting is of the main model', async () => {
    const { data, out } = project({}, ROWS.slice(0, 40));
    const [set, reporter] = [[`encoder.model=${TINY_BERT.model}`, 'device=cpu', 'threads=1'], recordingReporter()];
    await train({ data, out, set, reporter });
    expect(reporter.infos.join()).toMatch(/On pairs, the default recipe .* model\.type=cls/);
    const { config } = await loadRunConfig({ resumed: out });
    expect(config).toMatchObject({
      model: { type: 'cls' },
      encoder: { adapterRank: 16, trainLayers: 1, precision: 'int8' },
      training: { epochs: 4, blend: 'svm' },
    });
    const weighted = await recipeForSize(
      { train: Array(40), isPairs: true },
      config,
      [...set, 'weighting.type=tf-idf'],
      reporter,
    );
    expect([weighted['model.type'], weighted['encoder.adapterRank']]).toEqual([undefined, 16]);
  });

  const ADAPTED = { ...TINY_BERT, maxTokens: 24, adapterRank: 2 };
  test.each([
    [
      'a frozen one under a blend',
      { model: MLP, encoder: { ...TINY_BERT, maxTokens: 24 }, training: { blend: 'svm' } },
    ],
    ['adapters on every layer', { model: { type: 'cls' }, encoder: ADAPTED }],
  ])('%s is exported with its segments, and gives features', async (_, settings) => {
    const { train, folder } = project(settings);
    const { checkpoint } = await train();
    const { folder: copy, description } = await exported(checkpoint);
    const [{ text, pair, inputs }] = readJsonIn(copy, 'samples.json');
    expect([description.isPairs, text, pair]).toEqual([
      true,
      '女排夺得世界杯冠军',
      '央行宣布下调贷款利率，银行股午后走强',
    ]);
    expect(inputs.token_type_ids.join('')).toBe('0'.repeat(11) + '1'.repeat(13));
    expect(await refusal(predictWith(copy, [text]))).toContain('reads pairs of texts');
    const data = fileOf('new.tsv', PAIRS, HEADER.slice(0, 2));
    expect((await writeFeatures({ checkpoint, data, out: join(folder, 'a.npy') })).rows).toBe(4);
    for (const one of [folder, copy]) expectNoSeparatorIn(one);
  });

  test.each(Object.entries(golden.classifiers))(
    "from transformers gives that library's answers: %s",
    async (name, rows) => {
      const checkpoint = fixture('classifiers', name);
      const expected = rows.flatMap((row) => Object.values(row));
      expect(distance(valuesOf(await predictWith(checkpoint, golden.pairs)), expected)).toBeLessThan(1e-5);

      const set = ['data.pair=text_pair'];
      const { onnx, folder } = await exported(checkpoint, { set });
      expect(onnx.inputs.includes('token_type_ids')).toBe(name === 'named');
      const out = join(scratchFolder(), 'out');
      const { transformers } = await exportModel({ checkpoint, out, set, format: 'transformers' });
      expect(transformers.notes[0]).toContain('"text_pair"');
      for (const copy of [folder, out]) {
        expect(distance(valuesOf(await predictWith(copy, golden.pairs)), expected)).toBeLessThan(1e-5);
      }
    },
  );
});

test.each([
  [{ encoder: LEARNED }, 'encoder.type learned cannot tell the two texts of a pair apart'],
  [{ model: { type: 'svm', features: 'vectors' }, encoder: { type: 'static' } }, 'A sum of word vectors'],
])('%j is refused pairs', async (settings, message) => {
  expect(await refusal(project(settings).train())).toContain(message);
});

test('rows in memory are pairs by their keys, and data check parts them', async () => {
  const rows = ROWS.map(([text_a, text_b, label]) => ({ text_a, text_b, label }));
  const { sample } = await train({ data: rows, config: SVM, out: join(scratchFolder(), 'run') });
  expect(sample.pair).toHaveLength(6);

  const wrong = { ...rows[2], label: '异' };
  const check = await checkData({
    data: { train: [...rows.slice(0, -1), rows[0], wrong], dev: [rows[1], rows.at(-1)] },
  });
  const fields = ({ text_a, text_b }) => ({ text: text_a, pair: text_b });
  expect(check).toMatchObject({
    duplicates: [fields(rows[0]), fields(rows[1])],
    conflicts: [[fields(wrong), fields(wrong)]],
    leaks: [fields(rows[1])],
    sharedTexts: { first: 2 },
  });
  expect(check.wrongLabels.suspects[0]).toMatchObject({ ...fields(wrong), predicted: '同' });
  expect(formatCheck(check)).toContain('Of 2 dev and test pairs, 2 share their first text');
  expect(JSON.stringify(check) + formatCheck(check)).not.toContain('\ufdd0');
});
