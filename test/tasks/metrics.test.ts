import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { interval } from '../../src/reports/format.js';
import { randomStream } from '../../src/support/random.js';
import { quickScore, rowsOfMacroMean, score, widened } from '../../src/tasks/evaluation/metrics.js';
import { fixture } from '../support/helpers.js';

const cases = JSON.parse(readFileSync(fixture('evaluation/metrics.json'), 'utf8'));
const nearly = (golden) =>
  JSON.parse(JSON.stringify(golden), (_, value) => (typeof value === 'number' ? expect.closeTo(value, 10) : value));

describe('score', () => {
  test.each(cases)('equals scikit-learn and SciPy: $name', ({ labels, truth, predicted, scores }) => {
    expect(score(labels, truth, predicted)).toMatchObject({ ...nearly(scores), labels, rows: truth.length });
    expect(quickScore(labels, truth, predicted)).toEqual(
      nearly({ accuracy: scores.accuracy, macroF1: scores.macroF1 }),
    );
  });

  test.each(cases.filter((one) => one.bootstrap))('bootstraps like resampling the rows: $name', (golden) => {
    const { macroF1, macroF1Interval, perClass } = score(golden.labels, golden.truth, golden.predicted);
    const rows = rowsOfMacroMean(Object.values(perClass).map(({ support }) => support));
    const expected = widened(golden.bootstrap, macroF1, rows);
    const tolerance = (golden.bootstrap[1] - golden.bootstrap[0]) / 16;
    for (const end of [0, 1]) expect(Math.abs(macroF1Interval[end] - expected[end])).toBeLessThan(tolerance);
  });

  test.each([
    { classes: 10, rows: 8, right: 0.3, skew: 0 },
    { classes: 13, rows: 200, right: 0.8, skew: 1.5 },
  ])('holds the true macro-F1 of $classes classes, from $rows rows', ({ classes, rows, right, skew }) => {
    const random = randomStream(0, 'coverage');
    const labels = Array.from({ length: classes }, (_, index) => String(index));
    const urn = labels.flatMap((_, index) => Array(Math.round(1000 * (index + 1) ** -skew)).fill(index));
    const anyClass = () => urn[Math.floor(random() * urn.length)];
    const draw = (length) => {
      const truth = Array.from({ length }, anyClass);
      return [labels, truth, truth.map((own) => (random() < right ? own : anyClass()))];
    };
    const { macroF1 } = quickScore(...draw(100_000));
    const intervals = Array.from({ length: 60 }, () => score(...draw(rows)).macroF1Interval);
    expect(intervals.filter(([low, high]) => low <= macroF1 && macroF1 <= high).length).toBeGreaterThanOrEqual(52);
  });

  test('gives no interval of no width, and none that lies above small classes', () => {
    const truth = [0, 0, 0, 1, 1, 1];
    const perfect = score(['a', 'b'], truth, truth);
    expect(perfect.macroF1Interval).toEqual(perfect.accuracyInterval);
    expect(score(['a', 'b'], truth, truth.toReversed()).macroF1Interval).toEqual([0, expect.closeTo(0.39, 2)]);
    expect(interval([0.999996, 1])).toBe('99.99 to 100.00');
    // Two large classes are found, and eight classes of one row are not, so the score is 2 in 10 at most.
    const large = Array.from({ length: 100 }, (_, row) => row % 2);
    const small = [2, 3, 4, 5, 6, 7, 8, 9];
    const { macroF1, macroF1Interval } = score(
      [...'abcdefghij'],
      [...large, ...small],
      [...large, ...small.map(() => 0)],
    );
    expect(macroF1Interval[0]).toBeLessThan(macroF1);
    expect(macroF1Interval[1]).toBeLessThan(0.5);
  });

  test('does not depend on the order of the rows', () => {
    const { labels, truth, predicted } = cases[1];
    expect(score(labels, truth.toReversed(), predicted.toReversed())).toEqual(score(labels, truth, predicted));
  });

  test('treats every label as plain text', () => {
    const { perClass } = JSON.parse(JSON.stringify(score(['__proto__', 'constructor', '1'], [0, 1, 2], [0, 1, 1])));
    expect(Object.fromEntries(Object.entries(perClass).map(([label, { recall }]) => [`=${label}`, recall]))).toEqual({
      '=__proto__': 1,
      '=constructor': 1,
      '=1': 0,
    });
  });

  test('refuses no rows, unequal lengths and unknown classes', () => {
    expect(() => score(['a'], [], [])).toThrow('0 predictions');
    expect(() => score(['a'], [0], [0, 0])).toThrow('2 predictions against 1');
    expect(() => score(['a'], [0], [-1])).toThrow('class index -1');
  });
});

test("macro-F1's interval holds the score, with one row in each of many classes", () => {
  const truth = Array.from({ length: 1500 }, (_, row) => row);
  const predicted = truth.map((row) => (row % 5 === 0 ? row + 1 : row));
  const { macroF1, macroF1Interval } = score(truth.map(String), truth, predicted);
  expect([macroF1Interval[0] < macroF1, macroF1 < macroF1Interval[1]]).toEqual([true, true]);
});
