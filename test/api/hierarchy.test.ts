import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { abstain, toPrediction } from '../../src/classifiers/prediction.js';
import { formatPrediction } from '../../src/cli/predictions.js';
import { formatHeadlines } from '../../src/cli/scores.js';
import { loadConfig } from '../../src/config/load.js';
import { loadDataset } from '../../src/data/dataset.js';
import { distill, evaluate, exportModel, report, serve, train } from '../../src/index.js';
import { taskOf } from '../../src/tasks/registry.js';
import { recordingReporter, scratchFolder } from '../support/helpers.js';
import { headlines, LEARNED, predictWith, refusal, useCache, writeRows } from '../support/runs.js';

/** Education has no second level. */
const TICKETS = headlines(150, 5).map(([text, top]) => [
  text,
  top,
  top === '教育' ? '' : /^[足篮股基银冠]/.test(text) ? '甲' : '乙',
]);
const CLASSES = ['体育##乙', '体育##甲', '教育', '财经##乙', '财经##甲'];
const fileOf = (rows, header) => writeRows(join(scratchFolder(), 'tickets.tsv'), rows, header);
const inColumns = (header = ['text', '一级分类', '二级分类'], rows = TICKETS) => fileOf(rows, header);
const inCells = (cellOf) => fileOf(TICKETS.map(([text, ...path]) => [text, cellOf(path.filter(Boolean))]));
const read = async (path, data = {}) =>
  loadDataset((await loadConfig({ config: { data: { path, ...data } } })).config.data, recordingReporter());
const listed = (path) => path.map((_, at) => path.slice(0, at + 1).join('##')).join(',');

describe('a hierarchy is read', () => {
  test.each([
    ['from columns', () => read(inColumns())],
    ['from columns in English', () => read(inColumns(['text', 'Category_L1', 'Category_L2']))],
    [
      'from columns in any order',
      () =>
        read(
          inColumns(
            ['text', '小类', '大类'],
            TICKETS.map(([a, b, c]) => [a, c, b]),
          ),
        ),
    ],
    ['from columns that a setting names', () => read(inColumns(['text', 'a', 'b']), { label: ['a', 'b'] })],
    ['from paths', () => read(inCells((path) => path.join(' ## ')))],
    ['from paths after their ancestors', () => read(inCells(listed), { labelSeparator: ',' })],
  ])('%s', async (_, load) => {
    const { labels, levelSeparator, isMultiLabel } = await load();
    expect([labels, levelSeparator, isMultiLabel]).toEqual([CLASSES, '##', undefined]);
  });

  test('with another separator, or not at all', async () => {
    const path = inCells((names) => names.join('/'));
    expect((await read(path, { levelSeparator: '/' })).levelSeparator).toBe('/');
    expect((await read(path)).levelSeparator).toBeUndefined();
    expect((await read(inColumns(), { levelSeparator: 'none' })).levelSeparator).toBeUndefined();
  });

  test.each([
    [/:152: "甲" has no parent in column "一级分类"/, () => read(inColumns(undefined, [...TICKETS, ['球', '', '甲']]))],
    [
      /no label has ">"/,
      () =>
        read(
          inCells((path) => path.join('/')),
          { levelSeparator: '>' },
        ),
    ],
    [/looks like several labels.*labelSeparator=,/, () => read(inCells(listed))],
  ])('or refused: %s', async (message, load) => {
    expect(await refusal(load())).toMatch(message);
  });
});

describe('an answer', () => {
  const state = { labels: ['a', 'a##x', 'a##y##1', 'a##y##2', 'b##x'], levelSeparator: '##' };
  const answer = (row, threshold, more = {}) =>
    abstain(toPrediction('text', taskOf({ ...state, ...more }), Float32Array.from(row)), { threshold });

  test.each([
    [undefined, 'a##y##1', 'a##y##1\t37.50%'],
    [0.5, 'a##y', 'a##y\t62.50%'],
    [0.7, 'a', 'a\t87.50%'],
    [0.9, null, '(a##y##1?)\t37.50%'],
  ])('under the threshold %s is %s', (threshold, label, shown) => {
    const prediction = answer([0.125, 0.125, 0.375, 0.25, 0.125], threshold);
    expect(prediction).toMatchObject({ label, paths: label ? [label.split('##')] : [] });
    expect(formatPrediction(prediction)).toBe(`${shown}\ttext`);
  });

  test('has whole paths, none of which starts another, and no child likelier than its parent', () => {
    const share = fc.float({ min: 0, max: 1, noNaN: true });
    fc.assert(
      fc.property(
        fc.array(share, { minLength: 5, maxLength: 5 }),
        share,
        fc.boolean(),
        (row, threshold, isMultiLabel) => {
          const { paths, levels, label, labels = label ? [label] : [] } = answer(row, threshold, { isMultiLabel });
          expect(paths.map((path) => path.join('##'))).toEqual(labels);
          for (const [at, own] of labels.entries()) {
            expect(labels.filter((other) => `${other}##`.startsWith(`${own}##`))).toEqual([own]);
            expect(state.labels.some((one) => `${one}##`.startsWith(`${own}##`))).toBe(true);
            const chances = levels[at].map(({ probability }) => probability);
            expect(chances).toEqual(chances.toSorted((a, b) => b - a));
            expect(chances.at(-1)).toBeGreaterThanOrEqual(threshold);
          }
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  test('is scored at each level', () => {
    const sure = (at) => Float32Array.from(state.labels, (_, index) => Number(index === at));
    const rows = ['a##y##1', 'a##y##1', 'a##y##1', 'a##y##1', 'c##z'].map((label) => ({ label }));
    const scores = taskOf(state).score([2, 3, 0, 4, 4].map(sure), rows);
    expect(scores.levels.map(({ accuracy }) => accuracy)).toEqual([0.6, 0.4, 0.2]);
    expect(formatHeadlines([['test', scores]])).toMatch(/level 1 +5 +60.00.*\n +level 2 +5 +40.00/);

    const sets = taskOf({ ...state, isMultiLabel: true });
    const { levels } = sets.score([Float32Array.of(0, 1, 0, 0, 1)], [{ label: '', labels: ['a##y##2', 'b##x'] }]);
    expect(levels.map(({ microF1 }) => microF1)).toEqual([1, 0.5, 0.5]);
  });
});

test('a blend keeps its levels in evaluate, its report, its export, the server and its student', async () => {
  useCache();
  const [folder, data] = [scratchFolder(), inColumns()];
  const [out, model, student] = ['run', 'model', 'student'].map((name) => join(folder, name));
  const config = {
    device: 'cpu',
    threads: 1,
    encoder: LEARNED,
    model: { type: 'linear' },
    training: { epochs: 1, blend: 'svm' },
  };
  const trained = await train({ config, data, out });
  expect([trained.test.levels.length, trained.test.levels[0].accuracy]).toEqual([2, 1]);
  const fresh = headlines(30, 6).map(([text, top]) => [text, top, top === '教育' ? '' : '甲']);
  expect((await evaluate({ checkpoint: out, data: inColumns(undefined, fresh) })).levels[0].labels).toEqual([
    '体育',
    '教育',
    '财经',
  ]);
  await report({ folder: out, out: join(folder, 'report') });
  expect(readFileSync(join(folder, 'report/results.md'), 'utf8')).toContain('Accuracy, level 1');

  await exportModel({ checkpoint: out, out: model });
  await distill({ checkpoint: out, out: student, set: ['model.epochs=20'] });
  const texts = ['足球联赛球队比赛'];
  for (const checkpoint of [model, student]) expect((await predictWith(checkpoint, texts))[0].paths[0][0]).toBe('体育');

  const [{ levels }] = await predictWith(model, texts);
  const threshold = (levels[0][0].probability + levels[0][1].probability) / 2;
  const server = await serve({ checkpoint: model, port: 0 });
  const request = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ texts, threshold }),
  };
  const { predictions } = await (await fetch(`${server.url}/predict`, request)).json().finally(() => server.close());
  expect(predictions).toMatchObject([{ label: '体育', paths: [['体育']], levels: [[{ label: '体育' }]] }]);
});
