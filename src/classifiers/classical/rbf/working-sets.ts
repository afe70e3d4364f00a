// Decomposition, for a pair of classes whose kernel values no cache would hold: "Making Large-Scale SVM Learning
// Practical", Joachims. A few thousand rows are solved at a time, and all residuals are then updated block by block, so
// the stored rows are read from memory once a round and not twice a step.
import type { SparseRows } from '../../../features/sparse-rows.js';
import type { Work } from '../paced.js';
import { pickRows } from '../rows.js';
import { type Kernel, kernelOf } from './kernel.js';
import { type Duals, MAX_STEPS_PER_ROW, PairProblem, TOLERANCE } from './pair.js';

/** While other rows violate the conditions, a working set is solved only to this share of the largest violation. */
const ROUND_SHARE = 0.1;
/** Has no factor in common with any number of rows, so its multiples visit them all, far apart. */
const SCATTER = 1_000_003;

export interface LargePair {
  rows: SparseRows;
  /** Of all of `rows`. */
  kernel: Kernel;
  gamma: number;
  cost: number;
  /** Where in `rows` the positive and the negative class start and end. */
  ranges: [first: number, end: number][];
  /** From a place in the pair's duals to its place in `rows`. */
  rowAt(place: number): number;
  workingRows: number;
}

/** The rows whose coefficient can rise, from the highest residual, and those whose can fall, from the lowest. */
function violators({ coefficients, residuals, ceilings }: Duals, cost: number): [number[], number[]] {
  const [rising, falling]: number[][] = [[], []];
  for (let step = 0; step < residuals.length; step++) {
    // At first a class's residuals are all equal, and the rows that are taken must not depend on the file's order.
    const place = (step * SCATTER) % residuals.length;
    if (coefficients[place] < ceilings[place]) rising.push(place);
    if (coefficients[place] > ceilings[place] - cost) falling.push(place);
  }
  return [rising.sort((a, b) => residuals[b] - residuals[a]), falling.sort((a, b) => residuals[a] - residuals[b])];
}

/** Solves `duals` in place, and gives the bias. */
export function* solveInWorkingSets(duals: Duals, pair: LargePair): Work<number> {
  const { coefficients, residuals, ceilings } = duals;
  const { rows, kernel, gamma, cost, ranges, rowAt, workingRows } = pair;
  const positives = ranges[0][1] - ranges[0][0];
  const isFree = (place: number): boolean =>
    coefficients[place] < ceilings[place] && coefficients[place] > ceilings[place] - cost;
  let places: number[] = [];
  let steps = 0;
  for (let round = 0; ; round++) {
    const [rising, falling] = violators(duals, cost);
    const gap = residuals[rising[0]] - residuals[falling[0]];
    if (gap < TOLERANCE || steps >= MAX_STEPS_PER_ROW * residuals.length) return residuals[rising[0]] - gap / 2;
    const done = round / (round + 10);

    // The last set's free rows stay, the newest first, or the next would undo much of their solution.
    const staying = places.filter(isFree).slice(0, workingRows / 2);
    const chosen = new Set(staying);
    for (let rank = 0; chosen.size < workingRows && rank < residuals.length; rank++) {
      for (const place of [rising[rank], falling[rank]]) if (place !== undefined) chosen.add(place);
    }
    places = [...[...chosen].slice(staying.length), ...staying];
    const pick = (all: Float64Array): Float64Array => Float64Array.from(places, (place) => all[place]);
    const own = { coefficients: pick(coefficients), residuals: pick(residuals), ceilings: pick(ceilings) };
    const ownRows = pickRows(rows, places.map(rowAt));
    const ownKernel = kernelOf(ownRows, gamma);
    const cached: Float32Array[] = new Array(places.length);
    const read = (at: number): Float32Array => (cached[at] ??= ownKernel.values(ownRows, at, 0, places.length).slice());
    const problem = new PairProblem(own, cost, read, Math.max(ROUND_SHARE * gap, TOLERANCE));
    for (const last = steps + MAX_STEPS_PER_ROW * places.length; steps++ < last && problem.step(); ) yield done;

    const changed = [...places.keys()].filter((at) => own.coefficients[at] !== coefficients[places[at]]);
    const changes = changed.map((at) => own.coefficients[at] - coefficients[places[at]]);
    for (const at of changed) coefficients[places[at]] = own.coefficients[at];
    for (const [side, [start, stop]] of ranges.entries()) {
      for (let first = start; first < stop; first += kernel.blockRows) {
        const end = Math.min(first + kernel.blockRows, stop);
        const block = residuals.subarray(side * positives + first - start);
        for (const [index, at] of changed.entries())
          subtract(block, changes[index], kernel.values(ownRows, at, first, end));
        yield done;
      }
    }
  }
}

function subtract(residuals: Float64Array, factor: number, values: Float32Array): void {
  for (let at = 0; at < values.length; at++) residuals[at] -= factor * values[at];
}
