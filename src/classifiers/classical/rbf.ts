// An SVM with the Gaussian kernel, one class against one: the problem of "LIBSVM: A Library for Support Vector
// Machines", Chang and Lin, and of scikit-learn's SVC.

import type { SparseRows } from '../../features/sparse-rows.js';
import type { Weights } from '../../support/arrays.js';
import { UserError } from '../../support/errors.js';
import { paced, type Work } from './paced.js';
import { ArrayCache } from './rbf/cache.js';
import { kernelOf, scaledGamma } from './rbf/kernel.js';
import { type RbfModel, weightsOf } from './rbf/model.js';
import { type Duals, initialDuals, MAX_STEPS_PER_ROW, PairProblem } from './rbf/pair.js';
import { solveInWorkingSets } from './rbf/working-sets.js';
import { MAX_EXACT_INDEX, pickRows, startsOf } from './rows.js';

export { rbfScorer } from './rbf/model.js';

/** The time grows with the square of the rows, and the number of problems with that of the classes. */
const MAX_RBF_ROWS = 500_000;
const MAX_RBF_CLASSES = 200;
const CACHE_BYTES = 256 * 2 ** 20;
/** A pair of classes with more than `SETS_IN_PAIR` times this many rows is solved in working sets of this many. */
const WORKING_ROWS = 2048;
const SETS_IN_PAIR = 4;
/** Keeps gamma finite as a Float32. */
const MAX_GAMMA = 1e38;

interface RbfOptions {
  classes: number;
  cost: number;
  /** Left out, it is scikit-learn's `scale`. */
  gamma?: number;
  workingRows?: number;
  /** Awaited often, with the share that is finished. It may throw. */
  pause(done: number): Promise<void>;
}

export function checkRbfSize(rows: number, classes: number): void {
  const shown = (count: number): string => count.toLocaleString('en');
  if (rows > MAX_RBF_ROWS) {
    throw new UserError(
      `An RBF SVM takes at most ${shown(MAX_RBF_ROWS)} training rows, and there are ${shown(rows)}. ` +
        `Set data.maxTrainRows to ${MAX_RBF_ROWS} or fewer, or give it the linear kernel.`,
    );
  }
  if (classes > MAX_RBF_CLASSES) {
    throw new UserError(
      `An RBF SVM takes at most ${MAX_RBF_CLASSES} classes, and there are ${shown(classes)}. Give it the linear kernel.`,
    );
  }
}

/** Solves each pair of classes. `rows` holds class after class, and `sizes` how many rows each has. */
function* solvePairs(
  rows: SparseRows,
  sizes: number[],
  { gamma, cost, workingRows }: { gamma: number; cost: number; workingRows: number },
): Work<RbfModel> {
  const classes = sizes.length;
  const starts = startsOf(sizes);
  const coefficients = new Float32Array(starts[classes] * classes);
  const biases = new Float32Array(classes * classes);
  const present = [...sizes.keys()].filter((index) => sizes[index] > 0);
  const pairs = present.flatMap((one, place) => present.slice(place + 1).map((other) => [one, other]));
  yield 0;
  const kernel = kernelOf(rows, gamma);
  // A row's values are kept class by class, since those with its own class serve all the pairs of that class.
  const cache = new ArrayCache(CACHE_BYTES);
  const valuesWith = (row: number, index: number): Float32Array =>
    cache.get(row * classes + index, () => kernel.values(rows, row, starts[index], starts[index + 1]).slice());

  /** Gives the bias. */
  function* solveWhole(duals: Duals, one: number, other: number, rowAt: (place: number) => number): Work<number> {
    const size = duals.residuals.length;
    const problem = new PairProblem(duals, cost, (place, into) => {
      into.set(valuesWith(rowAt(place), one));
      into.set(valuesWith(rowAt(place), other), sizes[one]);
      return into;
    });
    for (let steps = 0; steps < MAX_STEPS_PER_ROW * size && problem.step(); steps++) yield steps / (steps + size / 2);
    return problem.bias;
  }

  for (const [solved, [one, other]] of pairs.entries()) {
    const rowAt = (place: number): number => place + (place < sizes[one] ? starts[one] : starts[other] - sizes[one]);
    const duals = initialDuals(sizes[one], sizes[other], cost);
    const ranges = [one, other].map((index): [number, number] => [starts[index], starts[index + 1]]);
    const work =
      duals.residuals.length > SETS_IN_PAIR * workingRows
        ? solveInWorkingSets(duals, { rows, kernel, gamma, cost, ranges, rowAt, workingRows })
        : solveWhole(duals, one, other, rowAt);
    let step = work.next();
    for (; !step.done; step = work.next()) yield (solved + step.value) / pairs.length;
    biases[one * classes + other] = step.value;
    duals.coefficients.forEach((coefficient, place) => {
      const key = rowAt(place) * classes + (place < sizes[one] ? other : one);
      coefficients[key] = Math.abs(coefficient);
      cache.drop(key);
    });
  }

  const coefficientsOf = (row: number): Float32Array => coefficients.subarray(row * classes, (row + 1) * classes);
  // Each class keeps a row at least, by which the scorer knows that it had any.
  const supports = sizes.map((size, index) => {
    const all = Array.from({ length: size }, (_, place) => starts[index] + place);
    const used = all.filter((row) => coefficientsOf(row).some((coefficient) => coefficient > 0));
    return used.length > 0 ? used : all.slice(0, 1);
  });
  const kept = supports.flat();
  const keptCoefficients = new Float32Array(kept.length * classes);
  for (const [place, row] of kept.entries()) keptCoefficients.set(coefficientsOf(row), place * classes);
  const counts = supports.map(({ length }) => length);
  return { gamma, vectors: pickRows(rows, kept), counts, coefficients: keptCoefficients, biases };
}

/** `targets` holds the index of each row's class. */
export async function fitRbf(rows: SparseRows, targets: number[], options: RbfOptions): Promise<Weights> {
  const { classes, cost, pause, workingRows = WORKING_ROWS } = options;
  checkRbfSize(targets.length, classes);
  if (rows.width > MAX_EXACT_INDEX) throw new RangeError(`An RBF SVM cannot store ${rows.width} columns.`);
  const gamma = Math.fround(Math.min(options.gamma ?? scaledGamma(rows), MAX_GAMMA));
  const members = Array.from({ length: classes }, (): number[] => []);
  for (const [row, target] of targets.entries()) members[target].push(row);
  const sizes = members.map(({ length }) => length);
  return weightsOf(await paced(solvePairs(pickRows(rows, members.flat()), sizes, { gamma, cost, workingRows }), pause));
}
