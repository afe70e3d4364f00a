// Scores over several runs, and the difference between two sets of runs. The bootstrap draws both rows and runs, as in
// "The MultiBERTs: BERT Reproductions for Robustness Analysis", Sellam et al.
import { randomBinomial } from 'd3-random';
import { countBy } from '../../data/formats/sheet.js';
import type { Labelled } from '../../data/labels.js';
import { labelsOf } from '../../data/split.js';
import { type Random, randomStream } from '../../support/random.js';
import { type Interval, rowsOfMacroMean, widened, withWidth } from './metrics.js';
import {
  countRows,
  hasOneLabelEach,
  type Metric,
  membersOf,
  type Outcome,
  outcomeOf,
  scoreMistakes,
  scoreOutcome,
  talliesOf,
  truthsBesides,
} from './outcomes.js';
import { discordanceOf, mcNemar, pairedInterval, swappingTest } from './paired-tests.js';

export type { Metric, Outcome };

/** One score over several runs. */
export interface Spread {
  mean: number;
  /** The sample standard deviation. Null for a single run. */
  sd: number | null;
  /** Of the mean: a bootstrap over the scored rows, and over the seeds if there are several. */
  interval: Interval;
}

/** One side's score minus the other's, on the same rows. */
export interface PairedDifference {
  mean: number;
  interval: Interval;
  /** Two-sided. */
  p: number;
  /** Where no seeds differ, it is McNemar's exact test for accuracy, and a paired permutation test for an F1. */
  test: 'mcnemar' | 'permutation' | 'bootstrap';
}

const INTERVAL_RESAMPLES = 2000;
const TEST_RESAMPLES = 10_000;

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The deviation is the sample's, and null for one value. */
export function meanAndDeviation(values: readonly number[]): { mean: number; sd: number | null } {
  const centre = mean(values);
  const squares = values.reduce((sum, value) => sum + (value - centre) ** 2, 0);
  return { mean: centre, sd: values.length > 1 ? Math.sqrt(squares / (values.length - 1)) : null };
}

/**
 * For sides that were all run on one set of rows: draws the rows once, then each side's runs, and gives each side's
 * total score. The rows that no run got wrong are drawn as one count for each true answer.
 */
function resampler(sides: Outcome[][], metric: Metric, random: Random): () => number[] {
  const [[first]] = sides;
  const rows = countRows(first);
  const byRow = new Map(sides.flat().flatMap(({ mistakes }) => mistakes.map((one) => [one[0], one] as const)));
  const mistakes = [...byRow.values()].sort(([a], [b]) => a - b);
  const mistaken = mistakes.map(([row, truth]) => ({ row, labels: membersOf(truth) }));
  const alwaysRight = truthsBesides(first, mistakes).flatMap(([truth, count]) =>
    count > 0 ? [{ count, labels: membersOf(truth) }] : [],
  );
  const binomial = randomBinomial.source(random);
  const weights = new Int32Array(rows);
  const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)];
  const originals = sides.map((runs) => runs.map((run) => ({ run, original: talliesOf(run.mistakes, run.support) })));

  return () => {
    let [drawsLeft, rowsLeft] = [rows, rows];
    const support = first.support.map(() => 0);
    for (const { count, labels } of alwaysRight) {
      const draws = binomial(drawsLeft, count / rowsLeft)();
      [drawsLeft, rowsLeft] = [drawsLeft - draws, rowsLeft - count];
      for (const label of labels) support[label] += draws;
    }
    for (const { row } of mistaken) weights[row] = 0;
    for (; drawsLeft > 0; drawsLeft--) {
      const { row, labels } = pick(mistaken);
      weights[row]++;
      for (let at = 0; at < labels.length; at++) support[labels[at]]++;
    }
    const scoreOf = ({ run, original }: (typeof originals)[0][0]): number =>
      scoreMistakes(run.mistakes, metric, { rows, support, weights, original });
    return originals.map((runs) => runs.reduce((sum) => sum + scoreOf(pick(runs)), 0));
  };
}

/** The first side's mean score, minus the second's if there is one, in each resample. Sorted. */
function bootstrap(sides: Outcome[][], metric: Metric, resamples: number): Float64Array {
  const random = randomStream(0, 'comparison');
  // Folds and split seeds give several sets of rows, and each is drawn apart.
  const parts = [...new Set(sides[0].map(({ fingerprint }) => fingerprint))].map((part) =>
    resampler(
      sides.map((runs) => runs.filter(({ fingerprint }) => fingerprint === part)),
      metric,
      random,
    ),
  );
  return Float64Array.from({ length: resamples }, () => {
    const totals = parts.map((resample) => resample());
    const [first, second = 0] = sides.map(
      (runs, side) => totals.reduce((sum, one) => sum + one[side], 0) / runs.length,
    );
    return first - second;
  }).sort();
}

function middle95(sorted: Float64Array): Interval {
  const tail = sorted.length * 0.025;
  return [sorted[tail], sorted[sorted.length - 1 - tail]];
}

/** One run on each set of rows. */
function oneOfEach(runs: Outcome[]): Outcome[] {
  const bySet = new Map(runs.map((run) => [run.fingerprint, run]));
  return [...bySet.keys()].sort().map((fingerprint) => bySet.get(fingerprint) as Outcome);
}

/** How many rows the mean over these runs rests on. */
function rowsBehind(runs: Outcome[], metric: Metric): number {
  const rowsOf = (run: Outcome): number => (metric === 'macroF1' ? rowsOfMacroMean(run.support) : countRows(run));
  return oneOfEach(runs).reduce((sum, run) => sum + rowsOf(run), 0);
}

/** Whether there is anything to resample but rows: one seed has nothing, and nor do seeds that all answer alike. */
export function seedsDiffer(runs: Outcome[]): boolean {
  const answers = runs.map(
    ({ fingerprint, mistakes }) => fingerprint + JSON.stringify(mistakes.map((one) => one.slice(0, 3))),
  );
  return new Set(answers).size > oneOfEach(runs).length;
}

export function spreadOf(runs: Outcome[], metric: Metric): Spread {
  const scores = meanAndDeviation(runs.map((run) => scoreOutcome(run, metric)));
  const [resampled, rows] = [middle95(bootstrap([runs], metric, INTERVAL_RESAMPLES)), rowsBehind(runs, metric)];
  return {
    ...scores,
    interval: metric === 'macroF1' ? widened(resampled, scores.mean, rows) : withWidth(resampled, rows),
  };
}

export function spreadsOf(runs: Outcome[]): Record<Metric, Spread> {
  const accuracy = spreadOf(runs, 'accuracy');
  const microF1 = runs.every(hasOneLabelEach) ? accuracy : spreadOf(runs, 'microF1');
  return { accuracy, microF1, macroF1: spreadOf(runs, 'macroF1') };
}

/** A two-sided test, paired by row. Undefined unless both were scored on the same sets of rows. They share their labels. */
export function differenceOf(runs: Outcome[], baseline: Outcome[], asked: Metric): PairedDifference | undefined {
  const metric = asked === 'microF1' && [...runs, ...baseline].every(hasOneLabelEach) ? 'accuracy' : asked;
  const [ours, theirs] = [runs, baseline].map(oneOfEach);
  const setsOf = (side: Outcome[]): string => side.map(({ fingerprint }) => fingerprint).join();
  if (setsOf(ours) !== setsOf(theirs)) return undefined;
  const [first, second] = [runs, baseline].map((side) => mean(side.map((run) => scoreOutcome(run, metric))));
  const gap = first - second;
  const rows = rowsBehind(runs, metric);
  const hasSeeds = seedsDiffer(runs) || seedsDiffer(baseline);
  if (!hasSeeds && metric === 'accuracy') {
    const [mended, broken] = discordanceOf(ours, theirs);
    return { mean: gap, interval: pairedInterval(mended, broken, rows), p: mcNemar(mended, broken), test: 'mcnemar' };
  }

  const differences = bootstrap([runs, baseline], metric, TEST_RESAMPLES);
  const [low, high] = middle95(differences);
  const [, doubt] = pairedInterval(0, 0, rows);
  const interval: Interval = high - low > 1e-12 ? [low, high] : [Math.max(gap - doubt, -1), Math.min(gap + doubt, 1)];
  if (!hasSeeds) return { mean: gap, interval, p: swappingTest(ours, theirs, metric), test: 'permutation' };
  // A tie counts on both sides, and rounding must not break one.
  const tails = [1, -1].map((sign) => differences.filter((difference) => sign * difference < 1e-12).length);
  const p = Math.min(1, (2 * (Math.min(...tails) + 1)) / (TEST_RESAMPLES + 1));
  // The bootstrap is too bold where few rows differ, so it may not say more than those could if all were mended.
  return { mean: gap, interval, p: Math.max(p, mcNemar(countDisputed([...runs, ...baseline]), 0)), test: 'bootstrap' };
}

/**
 * The paired test of two models on the same rows, for any task. Each list has what `Task.labelled` gives for each row.
 * Labels go by name, so the models need not have the same ones.
 */
export function compareAnswers(
  rows: Labelled[],
  answers: Labelled[],
  baseline: Labelled[],
  metric: Metric,
): PairedDifference {
  if (rows.length === 0 || answers.length !== rows.length || baseline.length !== rows.length) {
    throw new RangeError(`cannot compare ${answers.length} and ${baseline.length} answers on ${rows.length} rows`);
  }
  const labels = labelsOf([...rows, ...answers, ...baseline]);
  const [ours, theirs] = [answers, baseline].map((side) => [outcomeOf('', labels, rows, side)]);
  return differenceOf(ours, theirs, metric) as PairedDifference;
}

/** The rows on which some two of the runs differ. */
function countDisputed(runs: Outcome[]): number {
  const disputed = new Set<string>();
  for (const same of oneOfEach(runs).map((one) => runs.filter((run) => run.fingerprint === one.fingerprint))) {
    const answers = same.flatMap(({ mistakes }) => mistakes);
    const votes = countBy(answers, ([row, , predicted]) => `${row} ${predicted}`);
    for (const [row, , predicted] of answers) {
      if (votes.get(`${row} ${predicted}`) !== same.length) disputed.add(`${same[0].fingerprint} ${row}`);
    }
  }
  return disputed.size;
}

/** "A Simple Sequentially Rejective Multiple Test Procedure", Holm. */
export function holm(ps: number[]): number[] {
  const adjusted: number[] = Array(ps.length);
  let largest = 0;
  for (const [rank, index] of [...ps.keys()].sort((a, b) => ps[a] - ps[b]).entries()) {
    largest = Math.max(largest, Math.min(1, (ps.length - rank) * ps[index]));
    adjusted[index] = largest;
  }
  return adjusted;
}
