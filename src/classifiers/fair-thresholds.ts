import type { Target, Task } from '../tasks/task.js';
import { logit } from '../tasks/thresholds.js';

/**
 * Thresholds flatter the rows that they were fitted to. So each fold's probabilities are moved until, at the final
 * thresholds, they decide as they would have at those of the other folds.
 */
export function withFairThresholds(
  tuned: Task,
  rows: Float32Array[],
  targets: Target[],
  folds: number[][],
): Float32Array[] {
  const { thresholds } = tuned;
  if (!thresholds) return rows;
  const moved: Float32Array[] = [];
  for (const fold of folds) {
    const others = folds.filter((other) => other !== fold).flat();
    const own = tuned.tuned(
      others.map((row) => rows[row]),
      others.map((row) => targets[row]),
    ).thresholds as number[];
    const shifts = thresholds.map((final, label) => logit(final) - logit(own[label]));
    for (const row of fold)
      moved[row] = tuned.probabilities(tuned.logits(rows[row]).map((one, at) => one + shifts[at]));
  }
  return moved;
}
