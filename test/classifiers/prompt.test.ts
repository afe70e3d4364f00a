import { readFileSync } from 'node:fs';
import { Matrix } from 'ml-matrix';
import { expect, test } from 'vitest';
import { openEncoder } from '../../src/classifiers/prompt/classifier.js';
import { fitNames, fitRidge, pickRows, scoresOf } from '../../src/classifiers/prompt/ridge.js';
import { selfTrainer } from '../../src/classifiers/prompt/self-training.js';
import { loadConfig } from '../../src/config/load.js';
import { dealFolds } from '../../src/data/few-labels.js';
import { openEngine } from '../../src/engine/open.js';
import { range } from '../../src/support/arrays.js';
import { randomStream } from '../../src/support/random.js';
import { distance } from '../support/engines.js';
import { fixture, recordingReporter } from '../support/helpers.js';
import { headlines, TINY_BERT } from '../support/runs.js';

const golden = JSON.parse(readFileSync(fixture('few-labels.golden.json'), 'utf8'));

test('the views are those of transformers, and a long text is cut before the prompt is', async () => {
  const { prompt, maxTokens, views } = golden;
  const settings = {
    device: 'cpu',
    threads: 1,
    model: { type: 'prompt', prompt },
    encoder: { ...TINY_BERT, maxTokens },
  };
  const [{ config }, reporter] = [await loadConfig({ config: settings }), recordingReporter()];
  const encoder = await openEncoder(config, { engine: await openEngine(config, reporter), reporter });
  const rows = await encoder.read(Object.keys(views), { cache: false });
  await encoder.dispose();
  expect(
    distance(
      rows.flatMap((row) => [...row]),
      Object.values(views).flat(),
    ),
  ).toBeLessThan(2e-3);
  expect(reporter.infos.join()).toContain('1 of 3 texts');
  expect(Object.keys(views).map(encoder.charactersRead)).toEqual([6, 0, 10]);
});

test.each(golden.ridge)(
  "the fit is scikit-learn's, where SciPy chooses $choice",
  ({ rows, labels, names, fresh, scores }) => {
    const targets = new Matrix(labels.map((own) => range(3).map((label) => Number(label === own))));
    const model = fitRidge(new Matrix(rows), targets, new Matrix(names));
    expect(distance(scoresOf(new Matrix(fresh), model).to1DArray(), scores.flat())).toBeLessThan(1e-9);
  },
);

test('self-training finds the clusters that rough names point at', () => {
  const random = randomStream(0, 'clusters');
  const noise = (size) => Matrix.random(1, 90, { random }).sub(0.5).mul(size);
  const centres = range(4).map(() => noise(1));
  const labels = range(400).map((at) => at % 4);
  const texts = new Matrix(labels.map((label) => noise(2).add(centres[label]).getRow(0)));
  const names = new Matrix(centres.map((centre) => noise(4).add(centre).getRow(0)));
  const accuracyOf = (model) => {
    const scores = scoresOf(texts, model);
    return labels.filter((label, row) => scores.maxRowIndex(row)[1] === label).length / labels.length;
  };
  const first = fitNames(texts, names);
  expect(accuracyOf(first)).toBeLessThan(0.75);
  expect(accuracyOf(selfTrainer(new Matrix(0, 90), texts, 4, 0)(first, [], new Matrix(0, 4)))).toBeGreaterThan(0.95);
});

test('classes with no row are still answered, by their names', () => {
  const random = randomStream(1, 'clusters');
  const noise = (size) => Matrix.random(1, 90, { random }).sub(0.5).mul(size);
  const centres = range(4).map(() => noise(1));
  const near = (size, count) =>
    new Matrix(
      range(count).map((at) =>
        noise(size)
          .add(centres[at % 4])
          .getRow(0),
      ),
    );
  const [texts, names] = [near(1.5, 200), near(1, 4)];
  const known = [0, 1, 4, 5, 8, 12];
  const targets = new Matrix(known.map((row) => range(4).map((label) => Number(label === row % 4))));
  const scores = scoresOf(texts, fitRidge(pickRows(texts, known), targets, names, texts));
  expect(range(200).filter((row) => scores.maxRowIndex(row)[1] === row % 4).length).toBeGreaterThan(180);
});

test.each(range(5))('folds hold each row once, with its copies and its group (seed %i)', (seed) => {
  const rows = headlines(30, 8).map(([text, label], at) => ({ text, label, ...(at < 6 && { group: `${at % 2}` }) }));
  // The copy of a row of one group is in the other, which joins the two.
  rows.push({ ...rows[0], text: `${rows[0].text}！`, group: '1' }, { ...rows[9], text: `${rows[9].text}。` });
  const folds = dealFolds(rows, 10, seed);
  const foldOf = (row) => folds.findIndex((fold) => fold.includes(row));
  expect(folds.flat().sort((a, b) => a - b)).toEqual(range(32));
  expect(new Set([0, 1, 2, 3, 4, 5, 30].map(foldOf)).size).toBe(1);
  expect(foldOf(31)).toBe(foldOf(9));
  expect(folds).toHaveLength(10);
  expect(dealFolds(rows.slice(0, 8), 10, seed)).toHaveLength(4);
  expect(dealFolds(rows.slice(0, 7), 10, seed)).toEqual([]);
});
