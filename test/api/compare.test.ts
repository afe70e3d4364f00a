import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compare } from '../../src/api/compare/compare.js';
import { predictTable } from '../../src/api/predict.js';
import { writePredictions } from '../../src/cli/prediction-file.js';
import { readCells } from '../../src/data/table.js';
import { evaluate, exportModel, train } from '../../src/index.js';
import { findOwnRows, peekAtRecord } from '../../src/runs/data.js';
import { recordingReporter, scratchFolder } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { headlines, LEARNED, MLP, refusal, TINY_BERT, useCache, writeRows } from '../support/runs.js';

const ALL = headlines(300, 5);
const FRESH = ALL.slice(240);
const other = (label) => (label === '体育' ? '财经' : '体育');
/** The fresh rows, with the first `count` labels wrong. */
const wrongAt = (count) => FRESH.map(([text, label], at) => [text, at < count ? other(label) : label]);

function project() {
  const folder = scratchFolder();
  useCache();
  const at = (name) => join(folder, name);
  const file = (name, text) => {
    writeFileSync(at(name), text);
    return at(name);
  };
  async function run(name, rows, { header, ...options } = {}) {
    const data = writeRows(at(`${name}.tsv`), rows, header);
    const config = options.from ? undefined : { model: { type: 'svm' } };
    return (await train({ config, data, out: at(name), ...options })).checkpoint;
  }
  return { at, file, run, data: writeRows(at('fresh.tsv'), FRESH) };
}

async function rowsOf(run) {
  const record = await peekAtRecord(run);
  return findOwnRows(record, record.config.data, recordingReporter());
}

describe('with no file', () => {
  test('a run and the one that went on from it share its test rows, also when the first is exported', async () => {
    const { run, at } = project();
    const config = { encoder: LEARNED, model: MLP, training: { epochs: 1, batchSize: 256, blend: 'svm' } };
    const march = await run('march', ALL.slice(0, 90), { config });
    const added = [
      ...ALL.slice(90, 150),
      ...ALL.slice(150, 180).map(([text]) => [`${text.slice(0, 4)}天气晴朗下雨`, '天气']),
    ];
    const april = await run('april', added, { from: march });
    const { rows, results, changed } = await compare({ models: [march, april] });
    const scores = await evaluate({ checkpoint: april });
    expect([rows, results[1].accuracy, results[1].macroF1]).toEqual([scores.rows, scores.accuracy, scores.macroF1]);
    const ofNewClass = scores.perClass.天气.support;
    expect(results[0]).toMatchObject({
      difference: null,
      p: null,
      missingClasses: ['天气'],
      onSharedClasses: { rows: rows - ofNewClass },
    });
    expect([results[1].mended, results[1].moved[0].label, changed.length]).toEqual([ofNewClass, '天气', ofNewClass]);

    await exportModel({ checkpoint: march, out: at('model') });
    expect((await compare({ models: [at('model'), april] })).results[1]).toEqual(results[1]);
    const unrelated = await run('unrelated', ALL.slice(180, 240));
    expect(await refusal(compare({ models: [at('model'), unrelated] }))).toContain('dev rows of');
    expect(await refusal(compare({ models: [at('model'), at('model')] }))).toContain('does not say where its data is');
  });

  test("another run's training and dev rows count for neither", async () => {
    const { run } = project();
    const shares = ['data.devShare=0.3', 'data.testShare=0.3'];
    const runs = [
      await run('a', ALL.slice(0, 90), { set: shares }),
      await run('b', ALL.slice(0, 90), { set: [...shares, 'data.splitSeed=1'] }),
    ];
    const [a, b] = [await rowsOf(runs[0]), await rowsOf(runs[1])];
    const shared = (one, another) => one.filter(({ text }) => another.some((row) => row.text === text)).length;
    expect(await compare({ models: runs })).toMatchObject({
      rows: shared(a.test, b.test),
      leftOut: {
        trained: shared(a.test, b.train) + shared(b.test, a.train),
        dev: shared(a.test, b.dev) + shared(b.test, a.dev),
      },
    });
  });

  test('test rows that were suggested for being hard do not count', async () => {
    const { run } = project();
    const rows = FRESH.map(([text, label]) => [text, '体育', label]);
    const hard = await run('hard', rows, { header: ['text', 'model_guess', 'label'] });
    const { rows: counted, leftOut } = await compare({ models: [await run('usual', ALL.slice(0, 90)), hard] });
    expect([counted, leftOut.suggested]).toEqual([9, 6]);
  });

  test('models for few labels have no rows to share, and the message says what to do', async () => {
    const { run } = project();
    const few = await run('few', ALL.slice(0, 12), {
      config: undefined,
      set: [`encoder.model=${TINY_BERT.model}`, 'device=cpu'],
    });
    expect(await refusal(compare({ models: [few, few] }))).toMatch(/trained on them all.*--data FILE/s);
  });
});

describe('with a file', () => {
  test('what any model was trained on is left out, and the command prints and writes the rest', async () => {
    const { run, at } = project();
    const good = await run('good', ALL.slice(0, 60));
    const bad = await run(
      'bad',
      ALL.slice(60, 120).map(([text, label]) => [text, { 体育: '财经', 财经: '体育' }[label] ?? label]),
    );
    const seen = [(await rowsOf(good)).train[0], (await rowsOf(bad)).train[0]];
    const rows = [['=足球篮球', '体育'], ...FRESH, [seen[0].text, '体育'], [`${seen[1].text}，谢谢`, '体育']];
    const data = writeRows(at('mixed.tsv'), rows);
    const { stdout } = await runCli(['compare', good, bad, '--data', data, '--output', at('changes.csv')]);
    expect(stdout).toContain(`${bad} is worse than ${good}: accuracy 32.79% against 100.00%`);
    expect(stdout).toContain('On 61 rows. Left out: 1 row that a model was trained on, 1 near copy of training rows.');
    expect(stdout).toContain('0 mended, 41 broken');
    const sheet = await readCells(at('changes.csv'), {}, recordingReporter());
    expect([sheet.names, sheet.rows.length]).toEqual([['line', 'text', 'label', good, bad, 'change'], 41]);
    expect(readFileSync(at('changes.csv'), 'utf8')).toContain(",'=足球篮球,");
    expect(sheet.rows[0].cells).toEqual(['2', '=足球篮球', '体育', '体育', '财经', 'broken']);
    expect(await refusal(compare({ models: [good, bad], data, out: data, force: true }))).toContain('the input file');
    expect(await refusal(compare({ models: [good, bad], data, out: at('fresh.tsv') }))).toContain('--force');
    expect(await refusal(compare({ models: [good], data }))).toContain('two or more');
    expect(
      await refusal(compare({ models: [good, good], data: writeRows(at('seen.tsv'), [[seen[0].text, '体育']]) })),
    ).toContain('No row is left');
  });

  test("the p values are McNemar's, adjusted by Holm's method", async () => {
    const { at, data } = project();
    const models = [10, 0, 5].map((count) => writeRows(at(`${count}.tsv`), wrongAt(count), ['text', 'prediction']));
    const { results, finding } = await compare({ models, data });
    expect(results.map(({ accuracy }) => accuracy * 60)).toEqual([50, 60, 55].map((right) => expect.closeTo(right)));
    expect(results.map(({ p }) => p)).toEqual([
      null,
      expect.closeTo(2 * 2 * 0.5 ** 10, 9),
      expect.closeTo(2 * 0.5 ** 5, 9),
    ]);
    expect(finding).toMatch(
      /0\.tsv is better than .*\+16\.67 points.*\nThese 60 rows do not tell .*adjusted p = 0\.063/,
    );
  });

  const two = (text) => [text.slice(0, 6), text.slice(6)];
  const tasks = {
    'several labels': {
      row: ([text, label], at) => [text, at % 3 ? label : `${label},${other(label)}`],
      set: ['data.labelSeparator=,'],
      metric: 'microF1',
    },
    'a hierarchy': { row: ([text, label]) => [text, `${label === '教育' ? '学' : '闲'}##${label}`], levels: 2 },
    pairs: { row: ([text, label]) => [...two(text), label], header: ['sentence1', 'sentence2', 'label'] },
    'joined columns': {
      row: ([text, label]) => [...two(text), label],
      header: ['a', 'b', 'label'],
      set: ['data.text=[a,b]'],
    },
  };
  test.for(Object.keys(tasks))('a model of %s scores as evaluate says, and as its own predictions do', async (name) => {
    const { row, header, set, metric = 'accuracy', levels } = tasks[name];
    const { run, at } = project();
    const checkpoint = await run('run', ALL.slice(0, 60).map(row), { header, set });
    const data = writeRows(at('own.tsv'), wrongAt(9).map(row), header);
    const shuffled = writeRows(at('shuffled.tsv'), wrongAt(9).map(row).reverse(), header);
    const files = ['csv', 'xlsx', 'jsonl'].map((format) => at(`predicted.${format}`));
    for (const file of files) await writePredictions(file, await predictTable({ checkpoint, data: shuffled }), 2);
    const comparison = await compare({ models: [checkpoint, ...files], data });
    const { accuracy, microF1, macroF1, rows } = await evaluate({ checkpoint, data });
    expect(comparison).toMatchObject({ rows, metric, changed: [] });
    expect([accuracy < 1, comparison.results[0].levels?.length]).toEqual([true, levels]);
    for (const result of comparison.results)
      expect(result).toMatchObject({ accuracy, microF1, macroF1: expect.closeTo(macroF1, 9) });
  });
});

describe('a file of predictions', () => {
  const answers = wrongAt(6);
  const lines = (rows, lineOf) => rows.map(lineOf).join('\n');
  const labels = lines(answers, ([, label]) => label);

  async function read(name, text, data) {
    const own = project();
    const [baseline, reporter] = [writeRows(own.at('right.tsv'), FRESH, ['text', 'prediction']), recordingReporter()];
    const comparison = await compare({
      models: [baseline, own.file(name, text)],
      data: data ? own.file('data.csv', data) : own.data,
      reporter,
    });
    return { ...comparison, warnings: reporter.warnings.join() };
  }

  test.for([
    ['bare.txt', labels],
    ['headed.txt', `bert\n${labels}\n`],
    ['list.json', JSON.stringify(answers.map(([, label]) => label))],
    ['fasttext.txt', lines(answers, ([, label]) => `__label__${label} 0.98`)],
    ['pipeline.jsonl', lines(answers, ([, label]) => JSON.stringify({ label, score: 0.9 }))],
    ['pandas.csv', `,0\n${lines(answers, ([, label], at) => `${at},${label}`)}`],
    ['both.csv', `true,guess\n${lines(answers, ([, label], at) => `${FRESH[at][1]},${label}`)}`],
    ['spaced.tsv', lines(answers.toReversed(), ([text, label]) => `${label}\t${[...text].join(' ')}`)],
    [
      'gold.csv',
      `内容,label,bert\n${lines(answers.toReversed(), ([text, label], at) => `${text},${FRESH.at(-1 - at)[1]},${label}`)}`,
    ],
  ])('%s is read', async ([name, text]) => {
    const { rows, changed, warnings } = await read(name, text);
    expect([rows, changed.map(({ text, answers }) => [text, answers[1]]), warnings]).toEqual([
      60,
      answers.slice(0, 6),
      '',
    ]);
  });

  test.for([
    ['short.txt', lines(answers.slice(1), ([, label]) => label), 'it has 59 predictions'],
    ['shifted.txt', `bert\n${lines(answers.slice(1), ([, label]) => label)}`, 'whether this is a header'],
    ['sorted.csv', `id,prediction\n${lines(answers, ([, label], at) => `${60 - at},${label}`)}`, 'out of order'],
    [
      'gold.csv',
      `label,prediction\n${lines(answers.toReversed(), ([, label]) => `${label},${label}`)}`,
      'differs from that of',
    ],
    ['others.csv', `text,prediction\n${lines(ALL.slice(0, 60), (row) => row.join())}`, 'are not those of the rows'],
    ['numbers.txt', lines(answers, (_, at) => at % 3), 'no column of predictions'],
    ['twice.csv', `text,prediction\n${lines([...answers, FRESH[0]], (row) => row.join())}`, 'has another prediction'],
    ['two.csv', `text,a,b\n${lines(answers, (row) => `${row},体育`)}`, 'cannot tell which of'],
    ['gaps.txt', labels, 'have no label', `text,label\n足球,\n${lines(FRESH, (row) => row.join())}`],
  ])('%s is refused', async ([name, text, message, data]) => {
    expect(await refusal(read(name, text, data))).toContain(message);
  });

  test('a missing row counts for none, an empty answer is wrong, and chance is pointed out', async () => {
    const gaps = await read(
      'gaps.csv',
      `text,prediction\n${lines(FRESH.slice(2), ([text, label], at) => `${text},${at ? label : ''}`)}`,
    );
    expect(gaps).toMatchObject({
      rows: 58,
      metric: 'accuracy',
      leftOut: { unanswered: 2 },
      results: [{}, { broken: 1, accuracy: 57 / 58 }],
    });
    expect(
      (
        await read(
          'reversed.txt',
          lines(FRESH.toReversed(), ([, label]) => label),
        )
      ).warnings,
    ).toContain('no better than chance');
  });

  test("order is no guide to a run's own test rows", async () => {
    const { run, file, at } = project();
    const checkpoint = await run('run', FRESH);
    expect(
      await refusal(compare({ models: [checkpoint, file('bare.txt', '体育\n财经\n教育\n'.repeat(2))] })),
    ).toContain('--data');
    expect((await compare({ models: [checkpoint, writeRows(at('all.tsv'), FRESH, ['text', 'pred'])] })).rows).toBe(6);
  });
});
