// Scores of multi-label predictions. A row's labels are a set of indices.
import { type Labelled, labelsIn } from '../../data/labels.js';
import {
  bootstrap,
  macroF1Of,
  meansOf,
  microF1Of,
  rowsOfMacroMean,
  type Scores,
  type Tally,
  widened,
  wilsonInterval,
  withWidth,
} from './metrics.js';

/** The rows that share their true and their predicted labels. */
interface Cell {
  truth: number[];
  predicted: number[];
  correct: number[];
  count: number;
}

/** A single-precision sigmoid is mostly rounding error beyond this, at either end. */
export const LEAST_SIGMOID = 1e-6;

/** The indices in `labels` of each row's labels, which must be there. */
export function targetSetsOf(labels: string[], rows: Labelled[]): number[][] {
  const indexOf = new Map(labels.map((label, index) => [label, index]));
  return rows.map((row) => labelsIn(row).map((label) => indexOf.get(label) as number));
}

/** The mean over the rows of the binary cross-entropies, summed over the labels. */
export function binaryLogLoss(probabilities: Float32Array[], targets: number[][]): number {
  let total = 0;
  for (const [row, own] of probabilities.entries()) {
    for (const [label, probability] of own.entries()) {
      total -= Math.log(Math.max(targets[row].includes(label) ? probability : 1 - probability, LEAST_SIGMOID));
    }
  }
  return total / targets.length;
}

function countCells(truth: number[][], predicted: number[][]): Cell[] {
  const cells = new Map<string, Cell>();
  for (const row of truth.keys()) {
    const [own, given] = [truth[row], predicted[row]].map((set) => set.toSorted((a, b) => a - b));
    const key = `${own} ${given}`;
    const cell = cells.get(key);
    if (cell) cell.count++;
    else cells.set(key, { truth: own, predicted: given, correct: own.filter((one) => given.includes(one)), count: 1 });
  }
  // Sorted, so that the bootstrap does not depend on the order of the rows.
  return [...cells.keys()].sort().map((key) => cells.get(key) as Cell);
}

function tally(classes: number, cells: Cell[]): Tally[] {
  const tallies = Array.from({ length: classes }, (): Tally => ({ correct: 0, support: 0, predicted: 0 }));
  for (const { truth, predicted, correct, count } of cells) {
    for (const label of truth) tallies[label].support += count;
    for (const label of predicted) tallies[label].predicted += count;
    for (const label of correct) tallies[label].correct += count;
  }
  return tallies;
}

function exactShare(cells: Cell[], rows: number): number {
  const exact = cells.filter(({ truth, predicted, correct }) => truth.length + predicted.length === 2 * correct.length);
  return exact.reduce((sum, { count }) => sum + count, 0) / rows;
}

export function scoreSets(labels: string[], truth: number[][], predicted: number[][]): Scores {
  const [rows, cells] = [truth.length, countCells(truth, predicted)];
  const tallies = tally(labels.length, cells);
  const accuracy = exactShare(cells, rows);
  const [micro, macro] = bootstrap(cells, (resample) => {
    const drawn = tally(labels.length, resample);
    return [microF1Of(drawn), macroF1Of(drawn, tallies)];
  });
  const confusion = tallies.map(({ correct, support, predicted: given }) => [
    rows - support - given + correct,
    given - correct,
    support - correct,
    correct,
  ]);
  const means = meansOf(labels, tallies);
  const intervals = {
    accuracyInterval: wilsonInterval(accuracy, rows),
    microF1Interval: withWidth(micro, rows),
    macroF1Interval: widened(macro, means.macroF1, rowsOfMacroMean(tallies.map(({ support }) => support))),
  };
  return { rows, accuracy, ...intervals, ...means, confusion };
}

/** The headline figures of `scoreSets`, cheap enough for every epoch. */
export function quickScoreSets(
  classes: number,
  truth: number[][],
  predicted: number[][],
): Pick<Scores, 'accuracy' | 'macroF1' | 'microF1'> {
  const cells = countCells(truth, predicted);
  const tallies = tally(classes, cells);
  return { accuracy: exactShare(cells, truth.length), macroF1: macroF1Of(tallies), microF1: microF1Of(tallies) };
}
