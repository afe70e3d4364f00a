import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { readRunReport } from '../../src/api/run-report.js';
import { evaluate, report, train } from '../../src/index.js';
import { silentReporter } from '../../src/support/reporter.js';
import { recordingReporter } from '../support/helpers.js';
import { runCli } from '../support/processes.js';
import {
  checkpointsIn,
  hashesOf,
  headlines,
  LEARNED,
  logOf,
  MLP,
  predictWith,
  refusal,
  smallProject,
} from '../support/runs.js';

const filesWith = (...figures) => [
  ...['report.html', 'results.md', 'results.csv', 'results.tex', 'report.zh.html', 'results.zh.md', 'results.zh.tex'],
  ...['', '.zh'].flatMap((language) =>
    figures.flatMap((name) => ['svg', 'pdf'].map((type) => `figures/${name}${language}.${type}`)),
  ),
];
const textOf = (path) => readFileSync(path, 'utf8');

test("a run's report gives its test scores, and the run still resumes and evaluates", async () => {
  const project = smallProject({ model: MLP, encoder: LEARNED });
  const { out } = project;
  const { test: scores } = await project.train();
  const before = hashesOf(out);
  const { code, stdout } = await runCli(['report', out, '--json']);
  expect([code, JSON.parse(stdout)]).toEqual([
    0,
    { files: filesWith('curves', 'confusion', 'classes', 'coverage').map((name) => join(out, name)), isComplete: true },
  ]);
  expect(hashesOf(out)).toMatchObject(before);

  const rows = parse(textOf(join(out, 'results.csv')), { bom: true, columns: true, cast: true });
  expect(rows.map(({ label, split, f1 }) => [label, split, f1])).toEqual([
    ...scores.labels.map((label) => [label, 'test', scores.perClass[label].f1]),
    ['', 'test', scores.macroF1],
    ['', 'test', scores.weightedF1],
  ]);
  expect(await evaluate({ checkpoint: out })).toEqual(scores);
  expect((await project.train({ resume: true, set: { 'training.epochs': 4 } })).steps).toBe(24);
});

test('the mistakes are the wrong predictions, the most confident first', async () => {
  const rows = headlines(150).map(([text], index) => [text, `c${index % 4}`]);
  const project = smallProject({ rows, encoder: LEARNED, training: { epochs: 1 } });
  const { test: scores } = await project.train();
  const { mistakes } = (await readRunReport(project.out, silentReporter)).outcome;
  expect(mistakes.length).toBe(Math.round(scores.rows * (1 - scores.accuracy)));
  expect(mistakes.length).toBeGreaterThan(2);
  const predictions = await predictWith(
    project.out,
    mistakes.map(({ text }) => text),
  );
  const expected = predictions.map(({ text, label, probabilities }) => ({
    text,
    label: new Map(rows).get(text),
    predicted: label,
    probability: expect.closeTo(probabilities[label], 5),
  }));
  expect(mistakes).toEqual(expected);
  expect(mistakes).toEqual(mistakes.toSorted((a, b) => b.probability - a.probability));
});

test('without its data a run still gets its curves, and is told what is missing', async () => {
  const project = smallProject({ model: MLP, encoder: LEARNED });
  await project.train();
  await report({ folder: project.out });
  rmSync(project.data);
  await expect(report({ folder: project.out })).rejects.toThrow('has earlier scores');
  const reporter = recordingReporter();
  const out = join(project.folder, 'new/folder');
  const { files, isComplete } = await report({ folder: project.out, out, reporter });
  expect([files, isComplete]).toEqual([filesWith('curves').map((name) => join(out, name)), false]);
  const [page, markdown, csv, latex] = files.map(textOf);
  expect(page.match(/(?<=<figure class=")\w+/g)).toEqual(['curves']);
  for (const text of [page, markdown, latex, ...reporter.warnings]) expect(text).toContain('data.tsv');
  expect([reporter.warnings.length, csv.trim().split('\n').length]).toEqual([1, 1]);

  for (const name of checkpointsIn(project.out)) rmSync(join(project.out, name), { recursive: true });
  await report({ folder: project.out, out });
  expect(textOf(files[1])).toContain('when training has saved one');
});

test('an SVM with no test rows is scored on dev, and has no curves', async () => {
  const { data, out } = smallProject();
  const { dev } = await train({ config: { model: { type: 'svm' }, data: { path: data, testShare: 0 } }, out });
  const [page, markdown] = (await report({ folder: out })).files.map(textOf);
  expect(page).toContain('There are no curves');
  expect(markdown).toMatch(
    new RegExp(`Accuracy\\W+${dev.rows}\\W+${(100 * dev.accuracy).toFixed(2)}\\W+Scores on the dev`),
  );
});

test('a wrong folder, a damaged log and a file in the way are refused with a cure', async () => {
  const project = smallProject({ model: MLP, encoder: LEARNED, training: { epochs: 1 } });
  await project.train();
  const { out: folder, data } = project;
  expect(await refusal(report({ folder: join(folder, 'none') }))).toContain('There is no folder');
  expect(await refusal(report({ folder: data }))).toContain('is a file');
  expect(await refusal(report({ folder: project.folder }))).toContain('neither a run');
  expect(await refusal(report({ folder: join(folder, 'best') }))).toContain(`Did you mean ${folder}?`);
  expect(await refusal(report({ folder, out: data }))).toContain('Give --out a folder');
  const out = join(project.folder, 'thesis');
  mkdirSync(join(out, 'figures'), { recursive: true });
  writeFileSync(join(out, 'figures/confusion.pdf'), 'my own');
  expect(await refusal(report({ folder, out }))).toMatch(/confusion\.pdf already exists.*--force/);
  expect(readdirSync(out)).toEqual(['figures']);
  mkdirSync(join(folder, 'results.csv'));
  writeFileSync(join(folder, 'results.csv/kept'), '');
  expect(await refusal(report({ folder }))).toMatch(/Cannot write .*results\.csv/);
  const line = logOf(folder).length + 1;
  appendFileSync(join(folder, 'metrics.jsonl'), '{"epoch":');
  expect(await refusal(report({ folder }))).toContain(`metrics.jsonl:${line} is not`);
});
