import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { distanceFinder, fitGaussian } from '../../src/classifiers/routing/mahalanobis.js';
import { range } from '../../src/support/arrays.js';
import { randomStream } from '../../src/support/random.js';
import { errorByCoverage } from '../../src/tasks/evaluation/coverage.js';
import {
  allowedErrors,
  fewestRows,
  fitBounds,
  rowsNeeded,
  thresholdAt,
} from '../../src/tasks/evaluation/error-bound.js';
import { fixture } from '../support/helpers.js';

const golden = JSON.parse(readFileSync(fixture('evaluation', 'routing.json'), 'utf8'));
const group = (confidence, rows, errors) => range(rows).map((row) => ({ confidence, isWrong: row < errors }));

test("the errors that a test allows are SciPy's", () => {
  for (const [rows, maxError, significance, allowed] of golden.allowed) {
    expect(allowedErrors(rows, maxError, significance)[rows]).toBe(allowed);
  }
  expect([fewestRows(0.05, 0.01), fewestRows(0.05, 0.05)]).toEqual([90, 59]);
});

test("the thresholds are those of SciPy's Clopper-Pearson bounds, though one of the surest rows is wrong", () => {
  const { groups, thresholds } = golden.sequence;
  const bounds = fitBounds(
    groups.flatMap(([confidence, errors]) => group(confidence, 50, errors)),
    0.01,
  );
  for (const [maxError, threshold] of thresholds) expect(thresholdAt(bounds, maxError)).toBe(threshold);
  expect(thresholdAt(bounds, 0.01)).toBeUndefined();
});

test('the sequence stops at its first failure, though a later threshold would pass', () => {
  const verdicts = [...group(0.999, 200, 0), ...group(0.6, 50, 20), ...group(0.55, 2000, 0)];
  expect(thresholdAt(fitBounds(verdicts, 0.01), 0.05)).toBe(0.999);
});

test.each([
  ['a calibrated model', 1],
  ['one that is wrong twice as often as it thinks', 2],
])('for %s, the true error passes the bound about as seldom as the significance says', (_, factor) => {
  const random = randomStream(0, 'bounds');
  // Doubts are even from 0 to 0.4, so the true error of those under d is factor × d / 2.
  const errors = range(50).map(() => {
    const verdicts = range(300)
      .map(() => 0.4 * random())
      .map((doubt) => ({ confidence: 1 - doubt, isWrong: random() < factor * doubt }));
    const bounds = fitBounds(verdicts, 0.1);
    expect(bounds.map(({ threshold }) => threshold)).toEqual(
      bounds.map(({ threshold }) => threshold).sort((a, b) => b - a),
    );
    return (factor * (1 - (thresholdAt(bounds, 0.15) ?? 1))) / 2;
  });
  // Chance takes 50 draws at 0.1 past 10 once in a hundred seeds. A threshold with no margin fails in about 25.
  expect(errors.filter((error) => error > 0.15).length).toBeLessThanOrEqual(10);
  expect(errors.filter((error) => error > 0.075).length).toBeGreaterThan(25);
});

test('the rows that are said to be needed are enough, and a fifth fewer are not', () => {
  const needed = rowsNeeded(100, [{ rows: 100, errors: 2 }], 0.05, 0.01);
  const passes = (rows) => thresholdAt(fitBounds(group(0.98, rows, Math.ceil(rows / 50)), 0.01), 0.05) !== undefined;
  expect([passes(needed), passes(Math.floor(0.8 * needed))]).toEqual([true, false]);
  expect(rowsNeeded(100, [{ rows: 100, errors: 5 }], 0.05, 0.01)).toBeUndefined();
});

test('error against coverage never parts equal confidences', () => {
  expect(errorByCoverage([...group(0.5, 10, 5), ...group(1, 30, 3)])).toEqual([
    { coverage: 0.75, error: 0.1 },
    { coverage: 1, error: 0.2 },
  ]);
});

test("Mahalanobis distances are those of scikit-learn's probabilistic PCA", async () => {
  const { vectors, queries, distances } = golden.gaussian;
  const rows = vectors.map((own) => Float32Array.from(own));
  const distanceOf = distanceFinder(
    await fitGaussian(
      rows,
      range(rows.length).map((row) => row % 2),
    ),
  );
  for (const [at, query] of queries.entries())
    expect(distanceOf(Float32Array.from(query)) / distances[at]).toBeCloseTo(1, 2);
});
