import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { differenceOf, holm, spreadOf } from '../../src/evaluation/comparison.js';
import { randomStream } from '../../src/support/random.js';
import { fixture } from '../support/helpers.js';

const golden = JSON.parse(readFileSync(fixture('comparison.json'), 'utf8'));

function outcome(truth, predicted, fingerprint = 'rows') {
  return {
    fingerprint,
    support: [0, 1, 2].map((label) => truth.filter((one) => one === label).length),
    mistakes: truth.flatMap((label, row) => (label === predicted[row] ? [] : [[row, label, predicted[row], 1]])),
  };
}

const [better, worse] = golden.sides.map((side) => side.map((predicted) => outcome(golden.truth, predicted)));
const expectNear = (actual, expected, tolerance) => expect(Math.abs(actual - expected)).toBeLessThan(tolerance);

it.each(['accuracy', 'macroF1'])('%s agrees with a plain bootstrap, within its sampling error', (metric) => {
  const actual = { spread: spreadOf(better, metric), difference: differenceOf(better, worse, metric) };
  for (const [name, { mean, interval }] of Object.entries(golden[metric])) {
    expect(actual[name].mean).toBeCloseTo(mean, 12);
    for (const end of [0, 1]) expectNear(actual[name].interval[end], interval[end], 0.06 * (interval[1] - interval[0]));
  }
  expect(actual.spread.sd).toBeCloseTo(golden[metric].spread.sd, 12);
  expectNear(actual.difference.p, golden[metric].difference.p, 0.03);
});

it("corrects as statsmodels' Holm does", () => {
  expect(holm(golden.holm.ps)).toEqual(golden.holm.adjusted.map((p) => expect.closeTo(p, 12)));
});

it('finds no difference between a run and itself, and gives one run no deviation', () => {
  expect(differenceOf([better[0]], [better[0]], 'macroF1')).toEqual({ mean: 0, interval: [0, 0], p: 1 });
  expect(spreadOf([better[0]], 'accuracy').sd).toBeNull();
});

it('compares only runs on the same rows, and narrows with each further fold', () => {
  const onFold = (runs, fingerprint) => runs.map((run) => ({ ...run, fingerprint }));
  expect(differenceOf(better, onFold(worse, 'other'), 'accuracy')).toBeUndefined();
  const width = (runs) => spreadOf(runs, 'accuracy').interval.reduce((low, high) => high - low);
  const fourFolds = ['a', 'b', 'c', 'd'].flatMap((fold) => onFold(better, fold));
  expectNear(width(fourFolds) / width(better), 0.5, 0.06);
});

it('rarely calls two equal methods different, and usually tells unequal ones apart', () => {
  const random = randomStream(0, 'simulation');
  const truth = Array.from({ length: 150 }, (_, row) => row % 3);
  const run = (rate) =>
    outcome(
      truth,
      truth.map((label) => (label + Number(random() < rate)) % 3),
    );
  const rejections = (rate, count) =>
    Array.from({ length: count }, () => differenceOf([run(rate)], [run(0.05)], 'accuracy').p).filter((p) => p < 0.05);
  expect(rejections(0.05, 100).length).toBeLessThanOrEqual(8);
  expect(rejections(0.2, 20).length).toBeGreaterThanOrEqual(17);
});
