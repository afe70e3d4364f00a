import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { labelledWith } from '../../src/data/labels.js';
import { compareAnswers, differenceOf, spreadOf } from '../../src/tasks/evaluation/comparison.js';
import { rowsOfMacroMean, widened } from '../../src/tasks/evaluation/metrics.js';
import { outcomeOf, relabelled, scoreOutcome } from '../../src/tasks/evaluation/outcomes.js';
import { taskOf } from '../../src/tasks/registry.js';
import { fixture } from '../support/helpers.js';

const METRICS = ['accuracy', 'microF1', 'macroF1'];
const golden = JSON.parse(readFileSync(fixture('evaluation/label-set-comparison.json'), 'utf8'));
const rowsOf = (letters) => [...letters].map((own) => labelledWith([...own]));
const truth = rowsOf(golden.truth);
const expectNear = (actual, expected, tolerance) => expect(Math.abs(actual - expected)).toBeLessThan(tolerance);

it.each(METRICS)("two lists of answers get SciPy's exact p for %s", (metric) => {
  const { mean, p } = golden[metric].exact;
  expect(compareAnswers(truth, rowsOf(golden.sides[0][0]), rowsOf(golden.second), metric)).toMatchObject({
    mean: expect.closeTo(mean, 12),
    p: expect.closeTo(p, 12),
    test: metric === 'accuracy' ? 'mcnemar' : 'permutation',
  });
});

it.each(METRICS)('over seeds, %s agrees with a plain bootstrap, within its sampling error', (metric) => {
  const [ours, theirs] = golden.sides.map((side) => side.map((run) => outcomeOf('', [...'abc'], truth, rowsOf(run))));
  const actual = { spread: spreadOf(ours, metric), difference: differenceOf(ours, theirs, metric) };
  for (const name of ['spread', 'difference']) {
    const { mean, interval: plain } = golden[metric][name];
    const isWidened = metric === 'macroF1' && name === 'spread';
    const interval = isWidened ? widened(plain, mean, rowsOfMacroMean(ours[0].support)) : plain;
    expect(actual[name].mean).toBeCloseTo(mean, 12);
    for (const end of [0, 1]) expectNear(actual[name].interval[end], interval[end], 0.06 * (interval[1] - interval[0]));
  }
  expectNear(actual.difference.p, golden[metric].difference.p, 0.04);
});

it("with one label a row, micro-F1 gets McNemar's test, whatever labels the models have", () => {
  const [rows, ours, theirs] = ['aaabbb', 'aaabbb', 'zzzzbb'].map(rowsOf);
  expect(compareAnswers(rows, ours, theirs, 'microF1')).toMatchObject({ p: expect.closeTo(1 / 8), test: 'mcnemar' });
  expect(() => compareAnswers(rows, ours, theirs.slice(1), 'accuracy')).toThrow('6 and 5 answers on 6 rows');
});

it('an outcome gives the scores of its task, at every level', () => {
  const labels = ['a', 'a##x', 'a##y', 'b##x'];
  const some = fc.subarray(labels);
  const property = fc.property(
    fc.array(fc.tuple(some, some), { minLength: 1 }),
    fc.boolean(),
    (pairs, isMultiLabel) => {
      const task = taskOf({ labels, isMultiLabel, levelSeparator: '##' });
      const [rows, answers] = [0, 1].map((side) =>
        pairs.map((pair) => labelledWith(isMultiLabel ? pair[side] : [pair[side].at(-1) ?? 'a'])),
      );
      const outcome = outcomeOf('', labels, rows, answers);
      const { levels } = task.scoreAnswers(answers, rows);
      for (const [at, names] of task.labelsByLevel.entries()) {
        const cut = relabelled(outcome, names, [...new Set(names)]);
        for (const metric of METRICS) expect(scoreOutcome(cut, metric)).toBeCloseTo(levels[at][metric], 12);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 25 });
});
