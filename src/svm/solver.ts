// "A Dual Coordinate Descent Method for Large-scale Linear SVM", Hsieh, Chang, Lin, Keerthi and Sundararajan: its
// algorithm 3, with the squared hinge loss. The bias is the weight of a constant feature of 1, so it is regularised.
import { zeros } from '../support/arrays.js';
import { type Random, randomStream } from '../support/random.js';
import type { LinearModel, SparseRows } from './linear.js';

/** A class is solved once the projected gradients of all rows lie this close together. */
const TOLERANCE = 1e-4;
export const MAX_PASSES = 1000;

export interface SolverOptions {
  classes: number;
  cost: number;
  seed: number;
  /** Awaited after each pass, with the number of classes that the pass has finished. It may throw. */
  afterPass?(solved: number): Promise<void>;
}

export interface Solution {
  model: LinearModel;
  /** Over the rows, for the class that took the most. */
  passes: number;
  hasConverged: boolean;
}

/** One class against the rest. It minimises |w|² / 2 + cost × Σ max(0, 1 − sign × w·x)². */
class BinaryProblem {
  /** The bias is the last. */
  readonly weights: Float64Array;
  private readonly duals: Float64Array;
  /** The first `active` of these are the rows that may be support vectors. */
  private readonly order: Int32Array;
  private active: number;
  /** A row with a dual of zero and a gradient above this is set aside. */
  private ceiling = Number.POSITIVE_INFINITY;

  constructor(
    private readonly rows: SparseRows,
    private readonly signs: Int8Array,
    private readonly squaredNorms: Float64Array,
    private readonly cost: number,
    private readonly random: Random,
  ) {
    this.weights = new Float64Array(rows.width + 1);
    this.duals = new Float64Array(signs.length);
    this.order = Int32Array.from(signs.keys());
    this.active = signs.length;
  }

  /** Optimises the dual of each active row once, in random order, and says whether the problem is solved. */
  pass(): boolean {
    const { weights, duals, order, signs, squaredNorms, ceiling, random } = this;
    const { width, starts, columns, values } = this.rows;
    const ridge = 0.5 / this.cost;
    let { active } = this;
    let highest = Number.NEGATIVE_INFINITY;
    let lowest = Number.POSITIVE_INFINITY;
    for (let place = 0; place < active; ) {
      const pick = place + Math.floor(random() * (active - place));
      const row = order[pick];
      const start = starts[row];
      const end = starts[row + 1];
      let margin = weights[width];
      for (let entry = start; entry < end; entry++) margin += weights[columns[entry]] * values[entry];
      const dual = duals[row];
      const gradient = signs[row] * margin - 1 + ridge * dual;
      const slot = dual === 0 && gradient > ceiling ? --active : place++;
      order[pick] = order[slot];
      order[slot] = row;

      const projected = dual === 0 ? Math.min(gradient, 0) : gradient;
      highest = Math.max(highest, projected);
      lowest = Math.min(lowest, projected);
      if (projected === 0) continue;
      duals[row] = Math.max(dual - gradient / (squaredNorms[row] + ridge), 0);
      const change = (duals[row] - dual) * signs[row];
      for (let entry = start; entry < end; entry++) weights[columns[entry]] += change * values[entry];
      weights[width] += change;
    }

    // Zero is counted in, or equal gradients far from it would pass for a solution.
    const isSettled = Math.max(highest, 0) - Math.min(lowest, 0) <= TOLERANCE;
    // What holds for the active rows is then checked on all of them.
    this.active = isSettled ? order.length : active;
    this.ceiling = isSettled || highest <= 0 ? Number.POSITIVE_INFINITY : highest;
    return isSettled && active === order.length;
  }
}

/** With the constant feature. */
function squaredNormsOf({ starts, values }: SparseRows): Float64Array {
  const norms = new Float64Array(starts.length - 1).fill(1);
  for (let row = 0; row < norms.length; row++) {
    for (let entry = starts[row]; entry < starts[row + 1]; entry++) norms[row] += values[entry] * values[entry];
  }
  return norms;
}

/** Fits a one-vs-rest linear SVM. `targets` holds the index of each row's class. */
export async function solveSvm(rows: SparseRows, targets: number[], options: SolverOptions): Promise<Solution> {
  const { classes, cost, seed, afterPass } = options;
  const model = { kernel: zeros([rows.width, classes]), bias: zeros([classes]) };
  const store = (weights: Float64Array, index: number, sign: number): void => {
    const { data } = model.kernel;
    for (let column = 0; column < rows.width; column++) data[column * classes + index] = sign * weights[column];
    model.bias.data[index] = sign * weights[rows.width];
  };
  const solution = { model, passes: 0, hasConverged: true };
  const squaredNorms = squaredNormsOf(rows);
  // Of two classes, the second's problem is the mirror image of the first's.
  const problems = classes === 2 ? 1 : classes;
  for (let index = 0; index < problems; index++) {
    const signs = Int8Array.from(targets.map((target) => (target === index ? 1 : -1)));
    const problem = new BinaryProblem(rows, signs, squaredNorms, cost, randomStream(seed, 'svm', index));
    for (let passes = 1, isDone = false; !isDone; passes++) {
      const isSolved = problem.pass();
      isDone = isSolved || passes === MAX_PASSES;
      if (isDone && !isSolved) solution.hasConverged = false;
      solution.passes = Math.max(solution.passes, passes);
      await afterPass?.(isDone ? classes / problems : 0);
    }
    store(problem.weights, index, 1);
    if (classes === 2) store(problem.weights, 1, -1);
  }
  return solution;
}
