// What the folder of an experiment on classifiers stores.
import type { ClassifierExperiment } from '../config/experiment/classifiers.js';
import type { Config } from '../config/schema.js';
import type { LeftOut } from '../data/known-texts.js';
import type { SplitRule } from '../data/split.js';
import type { RunRecord } from '../runs/record.js';
import type { Metric, Outcome } from '../tasks/evaluation/comparison.js';
import type { TaskState } from '../tasks/task.js';
import type { EpochRecord } from '../training/history.js';
import type { Plan, StoredExperiment } from './folder.js';

export interface ClassifierPlan extends Plan, Pick<ClassifierExperiment, 'metric' | 'baseline'> {
  notRun?: ClassifierExperiment['notRun'];
}

export type StoredClassifiers = StoredExperiment<ClassifierPlan, TrialResult>;

/** What a trial depends on, besides its settings. */
export interface Inputs {
  fingerprints: RunRecord['fingerprints'];
  /** Absent means 1. */
  splitRule?: SplitRule;
  /** The SHA-256 of each file of `text.stopWords`. */
  stopWords: string[];
  /** The same of each file that word vectors are read from or trained on, if the model has any. */
  vectors?: string[];
  /** The same of each plugin that defines its model, its encoder or its loss. */
  plugins?: string[];
  /** The settings of the machine that the experiment varies. */
  varied: string[];
}

/** Results of earlier releases, which all had one label a row, lack `microF1`. */
export type StoredScores = Record<Exclude<Metric, 'microF1'>, number> & { microF1?: number };

/** Of the rows that count. A mistake's row is numbered among those. */
export interface TrialOutcome extends Outcome {
  loss: number;
  parts?: Record<'network' | 'svm', StoredScores>;
  /** Only if some rows do not count: how many, their numbers among all the rows, and the scores with them. */
  omitted?: { leftOut: LeftOut; rows: number[]; allRows: StoredScores };
}

/** It holds no text of the data, so it can be shared where the corpus cannot. */
export interface TrialResult extends TaskState {
  config: Config;
  inputs: Inputs;
  /** How many the model has, if that has a meaning for it. Results of earlier releases lack it. */
  weights?: number;
  /** Wall time, or a process's own time on the processor if that is less, as on a busy machine. */
  seconds: number;
  history: EpochRecord[];
  dev: TrialOutcome | null;
  test: TrialOutcome | null;
}
