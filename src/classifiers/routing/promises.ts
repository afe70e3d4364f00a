// The errors that a model can promise, and why it cannot promise a lower one.
import { UserError } from '../../support/errors.js';
import { formatCount } from '../../support/units.js';
import { type Cut, cutsOf, type Verdict } from '../../tasks/evaluation/coverage.js';
import { type Bound, fewestRows, fitBounds, rowsNeeded, thresholdAt } from '../../tasks/evaluation/error-bound.js';

export interface Promises {
  /** What the held-out rows were: dev rows, training rows by cross-validation, or texts with no labels. */
  source: 'dev' | 'folds' | 'unlabelled';
  rows: number;
  /** Of each binomial test. */
  significance: number;
  bounds: Bound[];
  /** Of the surest quarter of the familiar rows, their surest half, and so on. */
  quarters: Pick<Cut, 'rows' | 'errors'>[];
}

/** The chance that a promise fails. */
const RISK = 0.05;
/** Also where the rows chose no epoch, the margin is kept for the temperature, or for what folds have in common. */
const FEWEST_SHARES_OF_RISK = 5;

/** The dev rows have also chosen among the epochs, so the risk is shared among those. */
export const significanceFor = (epochs: number): number => RISK / Math.max(epochs, FEWEST_SHARES_OF_RISK);

/** `verdicts` are those of the familiar rows. */
export function fitPromises(verdicts: Verdict[], rest: Omit<Promises, 'bounds' | 'quarters'>): Promises {
  const quarters = cutsOf(verdicts, 4).map(({ rows, errors }) => ({ rows, errors }));
  return { ...rest, bounds: fitBounds(verdicts, rest.significance), quarters };
}

export function checkMaxError(maxError: number | undefined): void {
  if (maxError === undefined || (typeof maxError === 'number' && maxError > 0 && maxError < 1)) return;
  throw new UserError(`maxError cannot be ${maxError}; use a share between 0 and 1, such as 0.05 for 5%`);
}

export function cannotPromise(maxError: number, why: string): UserError {
  return new UserError(`Cannot promise an error of at most ${maxError}: ${why}`);
}

export function wantOfRows(maxError: number, significance: number): UserError {
  const fewest = formatCount(fewestRows(maxError, significance));
  return cannotPromise(
    maxError,
    `the model has no labelled rows that it was not trained on, and needs at least ${fewest}. Train again with more ` +
      'labelled rows.',
  );
}

/** The confidence from which to answer. If there is none, the error says what would give one. */
export function minConfidenceFor({ source, rows, significance, bounds, quarters }: Promises, maxError: number): number {
  const threshold = thresholdAt(bounds, maxError);
  if (threshold !== undefined) return threshold;
  if (source === 'unlabelled') throw wantOfRows(maxError, significance);
  const [needed, fewest] = [rowsNeeded(rows, quarters, maxError, significance), fewestRows(maxError, significance)];
  const [surest] = quarters;
  const have = `the model has ${formatCount(rows)} ${source === 'dev' ? 'dev' : 'cross-validated'} rows to show it on`;
  const more = `Train again with more labelled rows${source === 'dev' ? ': data.devShare of them become dev rows' : ''}.`;
  const why = needed
    ? `${have}, and at its rate of errors needs about ${formatCount(needed)}. ${more}`
    : rows < fewest
      ? `${have}, and needs at least ${formatCount(fewest)}, even if none is answered wrongly. ${more}`
      : `${have}, and is wrong on ${formatCount(surest.errors)} of the ${formatCount(surest.rows)} that it is surest ` +
        'of. That takes a better model, or better labels: "acbilstm data check" lists likely wrong ones.';
  throw cannotPromise(
    maxError,
    why + (bounds.length > 0 ? ` The least that it can promise is ${bounds[0].maxError}.` : ''),
  );
}
