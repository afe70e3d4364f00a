import type { Labelled } from '../data/labels.js';
import type { HostTensor } from '../support/arrays.js';
import type { Scores } from './evaluation/metrics.js';

export type TaskType = 'single-label' | 'multi-label';

/** The index of a row's class or, in a multi-label task, those of its labels. */
export type Target = number | number[];

/** What a checkpoint keeps of its task. */
export interface TaskState {
  labels: string[];
  isMultiLabel?: boolean;
  thresholds?: readonly number[];
  /** Only for a hierarchy: what stands between the levels in its labels. */
  levelSeparator?: string;
}

/** The figures that are cheap enough for every epoch. */
export interface DevScores {
  loss: number;
  accuracy: number;
  macroF1: number;
  /** Only for a multi-label model. */
  microF1?: number;
}

/** A node of a hierarchy, named by its whole path, with the probability of all that lies under it. */
export interface Level {
  label: string;
  probability: number;
}

export interface Answer {
  /** The most probable label, or null on abstaining. With `labels`: their first. */
  label: string | null;
  /** Only from a multi-label model: all that apply, the likeliest first. */
  labels?: string[];
  /** Only for a hierarchy: the names on the way from the root to each label. */
  paths?: string[][];
  /** The nodes of those paths. */
  levels?: Level[][];
}

/** An answer that differs from a row's labels. Where several labels are wrong, the figures are those of the surest. */
export interface Disagreement {
  predicted: string;
  probability: number;
  /** That probability, less the probability that the row is right. */
  doubt: number;
}

/** A row's probabilities are those of `(scores + shift) / temperature`. */
export interface Calibration {
  temperature: number;
  shift: number;
}

export interface Weighting {
  labelSmoothing: number;
  /** The weight of a row of each class. Left out: 1. */
  classWeights?: number[];
  /** The weights are divided by this, which makes the loss a mean over the step. */
  rowsInStep: number;
}

export interface Task<Own extends Target = Target> {
  readonly type: TaskType;
  /** What turns a network's logits into probabilities, and so which cross-entropy trains them. */
  readonly activation: 'softmax' | 'sigmoid';
  /** The name of the score that comes first. */
  readonly metric: 'accuracy' | 'micro-F1';
  /** Its key among the scores. */
  readonly leadMetric: 'accuracy' | 'microF1';
  readonly labels: string[];
  /** Only for a hierarchy: for each level, the root's first, what each of `labels` is when it is cut to that level. */
  readonly labelsByLevel?: string[][];
  /** Where each label is decided alone: the probability from which it applies. */
  readonly thresholds?: readonly number[];
  readonly state: TaskState;

  /** Whether a row's labels are an answer that this task can give. */
  takes(row: Labelled): boolean;
  /** The rows' labels must be among the task's. */
  targets(rows: Labelled[]): Own[];

  /** `targets`: [B, C]. `targetWeights`: [B, 1] or [B, C]. Spare rows have a valid target, and no weight. */
  batch(targets: Own[], size: number, weighting: Weighting): Record<'targets' | 'targetWeights', HostTensor>;
  /** The first bias of a network's output layer, where zeros are a poor start. */
  initialBias?(targets: Own[]): Float32Array;

  /** The activation, for one row on the host. */
  probabilities(logits: Float64Array, temperature?: number): Float32Array;
  /** The inverse of `probabilities`, kept finite. */
  logits(probabilities: Float32Array): Float64Array;
  /** The log-odds of one label against its absence. */
  logOdds(probabilities: Float32Array, label: number): number;
  /** The second derivative of a row's cross-entropy, along two directions of its logits. */
  curvature(probabilities: Float32Array, a: Float64Array, b: Float64Array): number;
  /** Fits an SVM's or a student's scores to held-out rows. With none, it gives the `usual` temperature. */
  calibrate(scores: Float64Array[], targets: Own[], usual?: number): Calibration;
  /** The same task, with any thresholds fitted to held-out rows. */
  tuned(probabilities: Float32Array[], targets: Own[]): Task<Own>;

  decide(probabilities: Float32Array): Answer;
  /** The probability that the whole answer is right. */
  confidence(probabilities: Float32Array): number;
  /** The labels that `score` counts as the answer. */
  labelled(probabilities: Float32Array): Labelled;
  disagreement(probabilities: Float32Array, row: Labelled): Disagreement | undefined;
  logLoss(probabilities: Float32Array[], targets: Own[]): number;
  devScores(probabilities: Float32Array[], targets: Own[]): DevScores;
  /** A label that the task lacks comes after its own. It is never predicted, so its rows count as wrong. */
  score(probabilities: Float32Array[], rows: Labelled[]): Scores;
  /** The same from what `labelled` gave, without the figures that need probabilities. */
  scoreAnswers(answers: Labelled[], rows: Labelled[]): Scores;
}

/** The weight of a row of each class, for `training.classBalance`. Over the rows, or all their labels, the mean is 1. */
export function classWeights(given: Target[], classes: number, classBalance: number): number[] {
  const targets = given.flat();
  const counts = Array<number>(classes).fill(0);
  for (const target of targets) counts[target]++;
  const total = counts.reduce((sum, count) => sum + (count && count ** (1 - classBalance)), 0);
  return counts.map((count) => count && (count ** -classBalance * targets.length) / total);
}
