// What a student learns from: labels, or a teacher. "Distilling the Knowledge in a Neural Network", Hinton, Vinyals, Dean.
import { type Row, textsOf } from '../../data/table.js';
import { memoize } from '../../support/collections.js';
import type { Target, Task } from '../../tasks/task.js';

/** Texts, and the probabilities to give each. */
export interface Lessons {
  texts: string[];
  targets: Float32Array[];
}

/** The share of a label's target that is spread over all the answers. */
const LABEL_SMOOTHING = 0.2;
/** A teacher is nearly sure of its own training rows. This brings out how it ranks the other classes. */
const SOFTENING = 2;

export function lessonsOfLabels(task: Task, train: Row[]): Lessons {
  const weighting = { labelSmoothing: LABEL_SMOOTHING, rowsInStep: 1 };
  const smoothed = memoize((target: Target) => task.batch([target], 1, weighting).targets.data as Float32Array);
  return { texts: textsOf(train), targets: task.targets(train).map((target) => smoothed(target)) };
}

export function soften(task: Task, probabilities: Float32Array): Float32Array {
  return task.probabilities(task.logits(probabilities), SOFTENING);
}
