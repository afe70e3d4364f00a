// Data on which a careless score flatters. The files of fixtures/scores are model-written.

import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatHeadlines, formatScores } from '../../src/cli/scores.js';
import { distill, evaluate, experiment, exportModel, predictFile, report, train } from '../../src/index.js';
import { score } from '../../src/tasks/evaluation/metrics.js';
import { fixture, recordingReporter, scratchFolder } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import { LEARNED, predictWith, refusal, useCache, writeRows } from '../support/runs.js';

const file = (name) => fixture('scores', `${name}.tsv`);
const rowsOf = (name) =>
  readFileSync(file(name), 'utf8')
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => line.split('\t'));
const TICKETS = rowsOf('one-text');
const inScratch = (name) => join(scratchFolder(), name);
const tableOf = (rows, header) => writeRows(inScratch('rows.tsv'), rows, header);
const SVM = { 'model.type': 'svm' };
const svmOn = (data, set = {}, reporter = undefined) =>
  train({ data, out: inScratch('run'), set: { ...SVM, ...set }, reporter });
const NETWORK = {
  device: 'cpu',
  threads: 1,
  encoder: LEARNED,
  model: { type: 'linear' },
  training: { epochs: 4, batchSize: 80, learningRate: 0.1 },
};

describe('rows that were trained on', () => {
  test('random labels score as chance does, though each text comes three times', async () => {
    const { test: scores } = await svmOn(file('near-duplicates'));
    expect(scores.accuracy).toBeLessThan(0.35);
    expect(scores.rows).toBeGreaterThan(100);
  });

  test('a test file that training has seen gets no score, and the reason', async () => {
    const reporter = recordingReporter();
    const files = { 'data.train': file('overlap-train'), 'data.test': file('overlap-test') };
    const { test: scores, checkpoint } = await svmOn(undefined, files, reporter);
    const reason = /rows have no score: training has seen every one/;
    expect([scores, reporter.warnings]).toEqual([null, [expect.stringMatching(reason)]]);
    expect(await refusal(evaluate({ checkpoint }))).toMatch(reason);
    expect(await report({ folder: checkpoint })).toMatchObject({ isComplete: false });
  });

  test('count in no score of the run, its export or its student, with the data gone', async () => {
    useCache();
    const data = tableOf(TICKETS.slice(0, 300));
    const { checkpoint } = await svmOn(data, { 'data.testShare': 0 });
    const { folder } = await exportModel({ checkpoint, out: inScratch('export') });
    const unlabelled = tableOf(TICKETS.slice(300, 310));
    const student = await distill({ checkpoint, out: inScratch('student'), unlabelled, set: { 'model.epochs': 1 } });
    rmSync(data);

    const mixed = tableOf([...TICKETS, ...TICKETS.map(([text, label]) => [`催单：${text}`, label])]);
    const scores = await evaluate({ checkpoint, data: mixed });
    const { trained } = scores.leftOut;
    expect(trained).toBeGreaterThanOrEqual(270);
    expect(scores).toMatchObject({ rows: 800 - 2 * trained, leftOut: { nearCopies: trained }, allRows: { rows: 800 } });
    expect(scores.allRows.accuracy).toBeGreaterThan(scores.accuracy + 0.05);
    expect(formatScores(scores, 100)).toMatch(/Left out: \d+ rows that the model was trained on, .* On all 800 rows/);
    expect(await evaluate({ checkpoint: folder, data: mixed })).toEqual(scores);
    expect((await evaluate({ checkpoint: student.checkpoint, data: mixed })).leftOut.trained).toBe(trained + 10);
  });

  test('count in no score of an experiment, whose variants stay comparable', async () => {
    const [config, out] = [inScratch('study.yaml'), inScratch('study')];
    const data = {
      train: tableOf(TICKETS.slice(0, 250)),
      dev: tableOf(TICKETS.slice(250, 300)),
      test: tableOf([...TICKETS.slice(0, 30), ...TICKETS.slice(300)]),
    };
    const variants = { all: null, few: { 'data.maxTrainRows': 20 } };
    writeFileSync(config, JSON.stringify({ base: { data, ...SVM }, baseline: 'all', variants }));
    const { results } = await experiment({ config, out });
    expect(results.map(({ leftOut }) => leftOut.trained)).toEqual([30, 30]);
    expect(results[0].allRows.accuracy).toBeGreaterThan(results[0].accuracy.mean);
    expect(results[1].versusBaseline.test).toBe('mcnemar');
    const page = readFileSync(join(out, 'report.html'), 'utf8');
    expect(page).toMatch(/All rows.*up to 30 in a run.*rows alone, and not that of the seed/s);
    const quoted = TICKETS.flatMap(([text], row) => (page.includes(text) ? [row] : []));
    expect([quoted.length > 5, quoted.filter((row) => row < 300)]).toEqual([true, []]);
  });
});

describe('classes', () => {
  test('one that is answered but has no row is said to count as 0 in macro-F1', () => {
    const headlines = (predicted) => formatHeadlines([['test', score([...'abc'], [0, 0, 0, 0], predicted)]]);
    expect(headlines([0, 0, 0, 1])).toMatch(/answered with 1 of those, .* it is 85\.71%/s);
    expect(headlines([0, 0, 0, 0])).not.toContain('counts as 0');
  });

  test('small ones are scored, and one that cannot be is named in the table', async () => {
    const rows = [...rowsOf('rare-classes'), ['孤例', '仅此一条']];
    const { dev, test: scores, checkpoint } = await svmOn(tableOf(rows, ['label', 'text']));
    for (const { perClass } of [dev, scores]) {
      expect(Object.values(perClass).filter(({ support }) => support > 0)).toHaveLength(15);
    }
    expect(formatHeadlines([['test', scores]])).toContain('No score, for want of rows: 孤例.');
    expect(formatScores(scores, 100)).toMatch(/^孤例 +no score +0$/m);
    await report({ folder: checkpoint });
    expect(readFileSync(join(checkpoint, 'results.md'), 'utf8')).toMatch(/孤例.*no score/);
  });

  test('99 rows outvote one', async () => {
    const { rows, checkpoint } = await svmOn(file('outvoted'));
    expect(rows.train + rows.dev + rows.test).toBe(401);
    expect(await predictWith(checkpoint, ['打印机无法连接'])).toMatchObject([{ label: '科技' }]);
  });

  test('rows of a class that the model lacks count as wrong', async () => {
    const { checkpoint } = await svmOn(tableOf(TICKETS.slice(0, 300)));
    const [known, reporter] = [TICKETS.slice(300), recordingReporter()];
    const before = await evaluate({ checkpoint, data: tableOf(known) });
    const after = await evaluate({ checkpoint, data: tableOf([...known, ['足球比赛', '体肓']]), reporter });
    expect(after).toMatchObject({ rows: 101, perClass: { 体肓: { recall: 0, support: 1 } } });
    expect(after.accuracy).toBeCloseTo((before.accuracy * 100) / 101, 12);
    expect(reporter.warnings).toEqual([expect.stringMatching(/1 of 101 rows count as wrong.*did you mean "体育"/)]);
  });
});

describe('a model remembers its columns', () => {
  const firstText = async (options) => {
    for await (const { text } of predictFile(options)) return text;
  };

  test('when they were found by their content', async () => {
    const { checkpoint } = await svmOn(file('one-text'));
    const data = file('two-texts');
    expect((await evaluate({ checkpoint, data })).accuracy).toBeGreaterThan(0.8);
    expect(await firstText({ checkpoint, data })).toBe(rowsOf('two-texts')[0][0]);
  });

  test('and takes none that its training passed over', async () => {
    const { checkpoint } = await svmOn(file('two-texts'), { 'data.text': 1 });
    const rows = rowsOf('two-texts').map((row) => row.slice(1));
    const data = tableOf(rows, ['处理内容', '类别']);
    expect(await refusal(evaluate({ checkpoint, data }))).toMatch(/no column "客户原话".*--set "data.text=处理内容"/);
    expect(await firstText({ checkpoint, data, set: ['data.text=处理内容'] })).toBe(rows[0][0]);
    const unlabelled = tableOf(TICKETS, ['客户原话', '处理内容']);
    expect(await refusal(evaluate({ checkpoint, data: unlabelled }))).toMatch(/no column "类别".*data.label=处理内容/);
  });

  test('and asks if its own is missing and another cannot be trusted', async () => {
    const { checkpoint } = await svmOn(tableOf(TICKETS.slice(0, 300), ['客户原话', '归属部门']));
    const rest = TICKETS.slice(300);
    const right = await evaluate({ checkpoint, data: tableOf(rest) });
    const replied = rest.map(([text, label], row) => [label, `已电话回复客户并关闭工单${row}`, text]);
    const data = tableOf(replied, ['归属部门', '内容', '客户反馈']);
    for (const run of [evaluate, firstText]) {
      expect(await refusal(run({ checkpoint, data }))).toMatch(/"客户原话".*data\.text to one of "内容", "客户反馈"/);
    }
    expect(await evaluate({ checkpoint, data, set: ['data.text=客户反馈'] })).toEqual(right);

    const ranked = rest.map((row, at) => [...row, '高低'[at % 2]]);
    const other = tableOf(ranked, ['客户原话', '部门', '类别']);
    expect(await refusal(evaluate({ checkpoint, data: other }))).toMatch(/"类别" has none.*--set "data.label=部门"/);
    expect(await evaluate({ checkpoint, data: other, set: ['data.label=部门'] })).toEqual(right);
    expect((await evaluate({ checkpoint, data: other, set: ['data.label=类别'] })).accuracy).toBe(0);
  });

  test('by number, in a table with no header and of the same width', async () => {
    const [first, ...rest] = TICKETS.map(([text, label], row) => [`${text}的详细处理记录，第${row}号`, label, text]);
    const data = tableOf(rest, first);
    const { checkpoint } = await svmOn(data, { 'data.text': 3, 'data.label': 2 });
    expect(await firstText({ checkpoint, data })).toBe(first[2]);
    expect(await firstText({ checkpoint, data: file('one-text') })).toBe(first[2]);
  });

  test('and needs all of those that it joins', async () => {
    const rows = TICKETS.map(([text, label]) => [text.slice(0, 5), text.slice(5), label]);
    const { checkpoint } = await svmOn(tableOf(rows, ['标题', '摘要', '类别']), { 'data.text': ['标题', '摘要'] });
    const data = tableOf(TICKETS, ['标题', '类别']);
    expect(await refusal(evaluate({ checkpoint, data }))).toMatch(/标题 \+ 摘要, joined.*no column: "摘要"/);
    expect(await refusal(firstText({ checkpoint, data }))).toContain('标题 + 摘要');
    expect(await firstText({ checkpoint, data, set: ['data.text=标题'] })).toBe(TICKETS[0][0]);
  });
});

test("a blend's score comes with those of its parts", async () => {
  const config = { ...NETWORK, training: { epochs: 1, batchSize: 320, learningRate: 1e-9, blend: 'svm' } };
  const data = file('one-text');
  const { test: scores, checkpoint } = await train({ config, data, out: inScratch('run') });
  expect(scores.parts.svm.confusion).toEqual((await svmOn(data)).test.confusion);
  expect(scores.parts.network.accuracy).toBeLessThan(scores.accuracy - 0.3);
  expect(formatHeadlines([['test', scores]])).toMatch(/test .*\n {2}network alone .*\n {2}SVM alone +40 +75\.00/);
  const { files } = await report({ folder: checkpoint });
  for (const path of files.slice(0, 4)) expect(readFileSync(path, 'utf8')).toMatch(/SVM alone.*75\.00|"svm".*,0\.75/);

  const [study, out] = [inScratch('study.yaml'), inScratch('study')];
  writeFileSync(study, JSON.stringify({ base: { ...config, data: { path: data } }, variants: { blend: null } }));
  const { stdout } = await runCli(['experiment', '--config', study, '--out', out]);
  expect(stdout).toMatch(/Network alone +SVM alone.* Weights .*\nblend .* 75\.00/);
  const [{ parts }] = (await experiment({ config: study, out })).results;
  expect([parts.network.accuracy, parts.svm.accuracy]).toEqual([scores.parts.network.accuracy, 0.75]);
  expect(readFileSync(join(out, 'results.md'), 'utf8')).toMatch(/Network alone \| SVM alone.*75\.00/s);
});

test('starting from a model keeps its classes, over two steps, and stops if it cannot', async () => {
  const data = inScratch('old.tsv');
  cpSync(file('one-text'), data);
  const first = await train({ config: NETWORK, data, out: inScratch('first') });
  const more = ({ checkpoint }, rows, set = {}) =>
    train({ from: checkpoint, data: rows, out: inScratch('next'), set: { device: 'cpu', threads: 1, ...set } });
  const second = await more(first, file('two-classes'));
  expect(second.oldTest.before).toEqual(first.test);
  const recalls = Object.values(second.oldTest).map(
    ({ perClass }) => perClass.健康.recall + perClass.教育.recall + perClass.科技.recall,
  );
  expect(recalls[1]).toBeGreaterThanOrEqual(Math.max(recalls[0] - 0.25, 1));

  const weather = ['晴天', '下雨', '台风', '降温'].flatMap((a, _, all) => all.map((b) => [a + b, '天气']));
  const third = await more(second, tableOf(weather));
  expect(third.rows).toEqual({ train: 334, dev: 41, test: 41 });
  expect(third.oldTest.after.accuracy).toBeGreaterThan(third.oldTest.before.accuracy - 0.15);
  expect(await evaluate({ checkpoint: third.checkpoint })).toEqual(third.test);

  rmSync(data);
  const advice = await refusal(evaluate({ checkpoint: third.checkpoint }));
  expect(advice).toMatch(/old\.tsv.*put it back.*--data FILE/s);
  expect(advice).not.toContain('--set');
  expect((await evaluate({ checkpoint: third.checkpoint, data: tableOf(weather) })).rows).toBe(2);
  const message = await refusal(more(first, file('two-classes')));
  expect(message).toMatch(/cannot be had.*old\.tsv.*unlearn "健康", "教育", "科技".*training\.replay=false/s);
  const oldClasses = Object.keys(first.test.perClass);
  const withOld = (count) =>
    tableOf([...weather, ...oldClasses.flatMap((name) => TICKETS.filter((row) => row[1] === name).slice(0, count))]);
  expect(await refusal(more(first, withOld(9)))).toMatch(/old\.tsv.*unlearn.*at least 10 distinct texts/s);
  expect((await more(first, withOld(10))).rows.test).toBe(oldClasses.length + 1);
  const crowd = tableOf(Array.from({ length: 101 }, (_, day) => [`第${day}天的天气`, '天气']));
  expect(await refusal(more(first, crowd))).toMatch(/old\.tsv.*at least 21 distinct texts[^=]*$/s);
  expect(await refusal(more(first, crowd, { 'training.replay': false }))).toMatch(/only the class "天气".*replay/);
  // The new file repeats the old one's texts, and the hashes outlive that file.
  const alone = await more(first, file('two-classes'), { 'training.replay': false, 'data.splitSeed': 1 });
  expect([alone.rows.train, alone.oldTest, alone.test.leftOut.trained > 5]).toEqual([128, undefined, true]);
});
