// Thresholds of confidence that bound the error of the answers above them: exact binomial tests in a fixed sequence, as
// in "Learn then Test", Angelopoulos, Bates, Candès, Jordan and Lei.
import { range } from '../../support/arrays.js';
import { type Cut, cutsOf, type Verdict } from './coverage.js';

/** Of the answers whose confidence is at least `threshold`, at most the share `maxError` is wrong. */
export interface Bound {
  maxError: number;
  threshold: number;
}

const THRESHOLDS_TRIED = 200;
/** Every share of two significant digits, from 0.0001 to 0.99. */
const MAX_ERRORS = [1e5, 1e4, 1e3, 1e2].flatMap((scale) => range(90).map((at) => (10 + at) / scale));
/** An estimate of the rows that are needed looks no further than this. */
const MOST_ROWS_NEEDED = 1_000_000;

/**
 * For each number of answers up to `mostRows`: the most errors among them that still show their rate to be under
 * `maxError`, or -1 if even none would not. It walks along that edge, where no probability is too small for a double.
 */
export function allowedErrors(mostRows: number, maxError: number, significance: number): Int32Array {
  const allowed = new Int32Array(mostRows + 1).fill(-1);
  // The fewest errors that fail the test, the chance of just that many, and of at most that many.
  let [errors, mass, tail] = [0, 1, 1];
  for (let rows = 1; rows <= mostRows; rows++) {
    tail -= mass * maxError;
    mass *= (rows * (1 - maxError)) / (rows - errors);
    for (; tail <= significance; errors++) {
      mass *= ((rows - errors) * maxError) / ((errors + 1) * (1 - maxError));
      tail += mass;
    }
    allowed[rows] = errors - 1;
  }
  return allowed;
}

/**
 * Tests ever lower thresholds, and stops at the first that fails, so the many tests risk no more than one. The few
 * surest rows would fail for want of rows, or for one wrong label. So it starts where the confidences alone make a pass
 * likeliest: a count's square root has about the same deviation at any size.
 */
function lastPassing(cuts: Cut[], allowed: Int32Array): Cut | undefined {
  const testable = cuts.filter(({ rows }) => allowed[rows] >= 0);
  const margins = testable.map(({ rows, expectedErrors }) => Math.sqrt(allowed[rows] + 1) - Math.sqrt(expectedErrors));
  const sequence = testable.slice(margins.indexOf(Math.max(...margins)));
  const failure = sequence.findIndex(({ rows, errors }) => errors > allowed[rows]);
  return sequence[(failure < 0 ? sequence.length : failure) - 1];
}

/** The strictest first. Each fails with a chance of at most `significance`, and holds for any larger error too. */
export function fitBounds(verdicts: Verdict[], significance: number): Bound[] {
  const cuts = cutsOf(verdicts, THRESHOLDS_TRIED);
  let bounds: Bound[] = [];
  for (const maxError of MAX_ERRORS) {
    const cut = lastPassing(cuts, allowedErrors(verdicts.length, maxError, significance));
    // A stricter bound that answers more is dropped. To keep it for this error too would give that a second try.
    bounds = bounds.filter(({ threshold }) => cut && threshold >= cut.threshold);
    if (cut && bounds.at(-1)?.threshold !== cut.threshold) bounds.push({ maxError, threshold: cut.threshold });
  }
  return bounds;
}

export function thresholdAt(bounds: Bound[], maxError: number): number | undefined {
  return bounds.findLast((bound) => bound.maxError <= maxError)?.threshold;
}

/** The fewest answers that can show the bound, if all are right. */
export function fewestRows(maxError: number, significance: number): number {
  return Math.ceil(Math.log(significance) / Math.log1p(-maxError));
}

/** About how many rows in place of `rows` would let one of their cuts pass, if its rate of errors stayed as it is. */
export function rowsNeeded(
  rows: number,
  cuts: Pick<Cut, 'rows' | 'errors'>[],
  maxError: number,
  significance: number,
): number | undefined {
  const allowed = allowedErrors(MOST_ROWS_NEEDED, maxError, significance);
  for (let needed = Math.ceil(1.1 * rows); needed <= MOST_ROWS_NEEDED; needed = Math.ceil(1.05 * needed)) {
    const scale = needed / rows;
    if (cuts.some((cut) => scale * cut.errors <= allowed[Math.floor(scale * cut.rows)])) return needed;
  }
  return undefined;
}
