import { randomBinomial } from 'd3-random';
import type { LeftOut } from '../../data/known-texts.js';
import { randomStream } from '../../support/random.js';
import type { CoveragePoint } from './coverage.js';

/** A 95% confidence interval. */
export type Interval = [low: number, high: number];

export interface ClassScores {
  precision: number;
  recall: number;
  f1: number;
  /** How many rows truly have this label. */
  support: number;
}

/** What `maxError` does to the scored rows. An answer is wrong unless all of it is right. */
export interface RoutedScores {
  maxError: number;
  /** The confidence from which the model answers a familiar text. */
  threshold: number;
  /** These four count rows. */
  answered: number;
  wrong: number;
  uncertain: number;
  unfamiliar: number;
  /** The share of the rows that is answered, and the share of those answers that is wrong. */
  coverage: number;
  error: number;
  errorInterval: Interval;
  /** These rows chose `threshold`, so each tenth of them was routed by that of the other nine. */
  isCrossValidated?: true;
}

/** All scores run from 0 to 1. */
export interface Scores {
  rows: number;
  /** For a multi-label model, the share of rows whose labels are all right. */
  accuracy: number;
  /** Wilson's interval. */
  accuracyInterval: Interval;
  /** Over all pairs of a row and a label. With one label a row, these equal the accuracy and its interval. */
  microPrecision: number;
  microRecall: number;
  microF1: number;
  microF1Interval: Interval;
  macroPrecision: number;
  macroRecall: number;
  macroF1: number;
  /** A percentile bootstrap over the rows, widened where classes are small. */
  macroF1Interval: Interval;
  weightedPrecision: number;
  weightedRecall: number;
  weightedF1: number;
  /** The expected gap between the top probability and the chance that it is right. Only probabilities give one. */
  calibrationError?: number;
  /** The error if only the surest 5% of the rows are answered, the surest 10%, and so on. */
  errorByCoverage?: CoveragePoint[];
  /** Only with `maxError`. The other figures are of all rows, answered or not. */
  routed?: RoutedScores;
  perClass: Record<string, ClassScores>;
  labels: string[];
  /**
   * `confusion[true][predicted]`, both in the order of `labels`. For a multi-label model, each label's true negatives,
   * false positives, false negatives and true positives.
   */
  confusion: number[][];
  /** Only for a multi-label model: the probability from which each label applies. */
  thresholds?: Record<string, number>;
  /** Only for a hierarchy: the scores with every label cut to one level, to two, and so on. */
  levels?: Scores[];
  /** Only for a blend: what each of its parts scores alone, on the same rows. */
  parts?: Record<'network' | 'svm', Scores>;
  /** Only for `split: train`: the model has learnt from these rows, so the figures say how it fits and not how good it is. */
  onTrainingRows?: true;
  /** The rows are the training rows, each answered by a model that was fitted without it. */
  isCrossValidated?: true;
  /** The rows that count in none of the figures above. */
  leftOut?: LeftOut;
  /** Only if some rows are left out: the figures with those too, which is how published ones are counted. */
  allRows?: Pick<Scores, 'rows' | 'accuracy' | 'microF1' | 'macroF1'>;
}

/** The rows that share a true and a predicted class. Most pairs of a large label set have none. */
interface Cell {
  truth: number;
  predicted: number;
  count: number;
}

export interface Tally {
  correct: number;
  support: number;
  predicted: number;
}

export const Z_95 = 1.959963984540054;
const RESAMPLES = 1000;
/** As a share of an interval's width: about a quarter of a standard error. The interval is moved by any more bias. */
const IGNORED_BIAS = 1 / 16;

/**
 * Scores class indices into `labels`. As in scikit-learn, 0 / 0 is 0, and a macro mean
 * covers only the classes that occur among the true or the predicted ones.
 */
export function score(labels: string[], truth: number[], predicted: number[]): Scores {
  const cells = countCells(labels.length, truth, predicted);
  const tallies = tally(labels.length, cells);
  const rows = truth.length;
  const accuracy = accuracyOf(tallies, rows);
  const confusion = labels.map(() => new Array<number>(labels.length).fill(0));
  for (const cell of cells) confusion[cell.truth][cell.predicted] = cell.count;
  const accuracyInterval = wilsonInterval(accuracy, rows);
  const [resampled] = bootstrap(cells, (resample) => [macroF1Of(tally(labels.length, resample), tallies)]);
  const means = meansOf(labels, tallies);
  const macroF1Interval = widened(resampled, means.macroF1, rowsOfMacroMean(tallies.map(({ support }) => support)));
  return { rows, accuracy, accuracyInterval, microF1Interval: accuracyInterval, macroF1Interval, ...means, confusion };
}

type Means = Omit<Scores, 'rows' | 'accuracy' | `${string}Interval` | 'confusion'>;

export function meansOf(labels: string[], tallies: Tally[]): Means {
  const perClass = tallies.map((one, index): [string, ClassScores] => [
    labels[index],
    { precision: precision(one), recall: recall(one), f1: f1(one), support: one.support },
  ]);
  const all = pooled(tallies);
  return {
    microPrecision: precision(all),
    microRecall: recall(all),
    microF1: f1(all),
    macroPrecision: macroMean(tallies, precision),
    macroRecall: macroMean(tallies, recall),
    macroF1: macroMean(tallies, f1),
    weightedPrecision: weightedMean(tallies, precision),
    weightedRecall: recall(all),
    weightedF1: weightedMean(tallies, f1),
    perClass: Object.fromEntries(perClass),
    labels: [...labels],
  };
}

/** The two headline figures of `score`, cheap enough for every epoch. */
export function quickScore(
  labels: string[],
  truth: number[],
  predicted: number[],
): Pick<Scores, 'accuracy' | 'macroF1'> {
  const tallies = tally(labels.length, countCells(labels.length, truth, predicted));
  return { accuracy: accuracyOf(tallies, truth.length), macroF1: macroMean(tallies, f1) };
}

/**
 * A resample often misses a small class, and small classes score worst. Such a class keeps its score in the `original`,
 * or the interval would lie above the score that it is of.
 */
export function macroF1Of(tallies: Tally[], original: Tally[] = tallies): number {
  return macroMean(
    tallies.map((one, at) => (one.support + one.predicted > 0 ? one : original[at])),
    f1,
  );
}

export function microF1Of(tallies: Tally[]): number {
  return f1(pooled(tallies));
}

function countCells(classes: number, truth: number[], predicted: number[]): Cell[] {
  if (truth.length === 0 || truth.length !== predicted.length) {
    throw new RangeError(`cannot score ${predicted.length} predictions against ${truth.length} true labels`);
  }
  const counts = new Map<number, number>();
  for (let row = 0; row < truth.length; row++) {
    for (const index of [truth[row], predicted[row]]) {
      if (!Number.isInteger(index) || index < 0 || index >= classes) {
        throw new RangeError(`row ${row} has class index ${index}, but there are ${classes} classes`);
      }
    }
    const key = truth[row] * classes + predicted[row];
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  // Sorted, so that the bootstrap does not depend on the order of the rows.
  return [...counts]
    .sort(([a], [b]) => a - b)
    .map(([key, count]) => ({ truth: Math.floor(key / classes), predicted: key % classes, count }));
}

function tally(classes: number, cells: Cell[]): Tally[] {
  const tallies = Array.from({ length: classes }, (): Tally => ({ correct: 0, support: 0, predicted: 0 }));
  for (const { truth, predicted, count } of cells) {
    tallies[truth].support += count;
    tallies[predicted].predicted += count;
    if (truth === predicted) tallies[truth].correct += count;
  }
  return tallies;
}

const ratio = (part: number, whole: number): number => (whole === 0 ? 0 : part / whole);
const precision = (one: Tally): number => ratio(one.correct, one.predicted);
const recall = (one: Tally): number => ratio(one.correct, one.support);
const f1 = (one: Tally): number => ratio(2 * one.correct, one.support + one.predicted);

function sum(tallies: Tally[], measure: (one: Tally) => number): number {
  return tallies.reduce((total, one) => total + measure(one), 0);
}

function pooled(tallies: Tally[]): Tally {
  const total = (count: keyof Tally): number => sum(tallies, (one) => one[count]);
  return { correct: total('correct'), support: total('support'), predicted: total('predicted') };
}

function accuracyOf(tallies: Tally[], rows: number): number {
  return sum(tallies, (one) => one.correct) / rows;
}

function macroMean(tallies: Tally[], measure: (one: Tally) => number): number {
  const present = tallies.filter((one) => one.support + one.predicted > 0);
  return ratio(sum(present, measure), present.length);
}

function weightedMean(tallies: Tally[], measure: (one: Tally) => number): number {
  return ratio(
    sum(tallies, (one) => measure(one) * one.support),
    pooled(tallies).support,
  );
}

export function wilsonInterval(share: number, rows: number): Interval {
  const spread = Z_95 ** 2 / rows;
  const centre = (share + spread / 2) / (1 + spread);
  const radius = Math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread);
  // The ends are exact in theory; rounding must not leave the share outside.
  return [share === 0 ? 0 : centre - radius, share === 1 ? 1 : centre + radius];
}

/** A bootstrap of rows that are all right, or all wrong, finds no doubt at all, however few they are. */
export function withWidth([low, high]: Interval, rows: number): Interval {
  return high - low > 1e-12 ? [low, high] : wilsonInterval(low, rows);
}

/**
 * For macro-F1. No resample doubts a small class whose rows are all right or all wrong, so on 200 rows of 13 uneven
 * classes the bootstrap alone holds the true score three times in four. This stretches it to cover Wilson's interval.
 */
export function widened([low, high]: Interval, score: number, rows: number): Interval {
  const [least, most] = wilsonInterval(score, rows);
  return [Math.min(low, least), Math.max(high, most)];
}

/** A mean over classes of these sizes is as uncertain as one share of this many rows. The small classes decide it. */
export function rowsOfMacroMean(support: number[]): number {
  const sizes = support.filter((rows) => rows > 0);
  return sizes.length === 0 ? 1 : sizes.length ** 2 / sizes.reduce((total, rows) => total + 1 / rows, 0);
}

/** The classes that no row has, so that the scores say nothing of how well they are found. */
export function unscoredClasses({ labels, perClass }: Pick<Scores, 'labels' | 'perClass'>): string[] {
  return labels.filter((label) => perClass[label].support === 0);
}

/** Resampling the rows is one multinomial draw over the cells, so the cost follows the cells, not the rows. */
export function bootstrap<Kind extends { count: number }>(
  cells: Kind[],
  measure: (resample: Kind[]) => number[],
): Interval[] {
  const rows = cells.reduce((total, { count }) => total + count, 0);
  const binomial = randomBinomial.source(randomStream(0, 'bootstrap'));
  const resample = cells.map((cell) => ({ ...cell }));
  const draws = Array.from({ length: RESAMPLES }, () => {
    let rowsLeft = rows;
    let drawsLeft = rows;
    cells.forEach(({ count }, index) => {
      resample[index].count = binomial(drawsLeft, count / rowsLeft)();
      drawsLeft -= resample[index].count;
      rowsLeft -= count;
    });
    return measure(resample);
  });
  const estimates = measure(cells);
  const tail = RESAMPLES * 0.025;
  return draws[0].map((_, figure) => {
    const scores = Float64Array.from(draws, (draw) => draw[figure]).sort();
    const ends = [scores[tail], scores[RESAMPLES - 1 - tail]];
    // With a row or two in each class, nearly every resample scores below the original, which the interval would miss.
    const bias = scores[RESAMPLES / 2] - estimates[figure];
    const excess = Math.sign(bias) * Math.max(Math.abs(bias) - IGNORED_BIAS * (ends[1] - ends[0]), 0);
    return ends.map((end) => Math.min(Math.max(end - excess, 0), 1)) as Interval;
  });
}
