// Error against coverage: how many answers are wrong, if only the surest are given.
import { range } from '../../support/arrays.js';

/** A model's answer to one labelled row. */
export interface Verdict {
  /** As `Task.confidence`. */
  confidence: number;
  isWrong: boolean;
}

/** The answers whose confidence is at least `threshold`. */
export interface Cut {
  threshold: number;
  rows: number;
  errors: number;
  /** The errors that the confidences foretell, which takes no labels. */
  expectedErrors: number;
}

export interface CoveragePoint {
  /** The share of the rows that is answered, the surest first. */
  coverage: number;
  /** The share of those answers that is wrong. */
  error: number;
}

const CURVE_POINTS = 20;

/** At most `count` cuts at even shares of the rows, the highest first. None parts equal confidences. */
export function cutsOf(verdicts: Verdict[], count: number): Cut[] {
  const sorted = verdicts.toSorted((a, b) => b.confidence - a.confidence);
  const cuts: Cut[] = [];
  let [rows, errors, expectedErrors] = [0, 0, 0];
  for (const step of range(count)) {
    const wanted = Math.ceil(((step + 1) * sorted.length) / count);
    if (wanted <= rows) continue;
    const threshold = sorted[wanted - 1].confidence;
    for (; rows < wanted || sorted[rows]?.confidence === threshold; rows++) {
      errors += Number(sorted[rows].isWrong);
      expectedErrors += 1 - sorted[rows].confidence;
    }
    cuts.push({ threshold, rows, errors, expectedErrors });
  }
  return cuts;
}

export function errorByCoverage(verdicts: Verdict[]): CoveragePoint[] {
  return cutsOf(verdicts, CURVE_POINTS).map(({ rows, errors }) => ({
    coverage: rows / verdicts.length,
    error: errors / rows,
  }));
}
