// What a report shows. All scores run from 0 to 1.
import type { LeftOut } from '../data/known-texts.js';
import type { SplitRule } from '../data/split.js';
import type { PairedDifference, Spread } from '../tasks/evaluation/comparison.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import type { Metric } from '../tasks/evaluation/outcomes.js';
import type { Task } from '../tasks/task.js';
import type { EpochRecord } from '../training/history.js';

export type { Spread };

/** A variant's score minus the baseline's, on the same rows. */
export interface Difference extends PairedDifference {
  /** After Holm's correction for all the comparisons in the group. */
  adjustedP: number;
}

/** One row of an experiment's table. */
export interface VariantResult {
  name: string;
  /** Rows are compared within a group, such as a corpus. Null if the experiment has no groups. */
  group: string | null;
  /** What the variant, the grid and the random search set, by dotted key. */
  settings: Record<string, unknown>;
  /** Finished runs. */
  runs: number;
  /** The rows that the scores and `versusBaseline` are of: test, unless the data has none. */
  split: 'dev' | 'test';
  /** Under rule 1, copies of training texts count in the scores. */
  splitRule: SplitRule;
  /** Whether the intervals cover the choice of seed: some two runs on the same rows answered differently. */
  seedsDiffer: boolean;
  /** The score that comes first for its task. */
  leadMetric: Task['leadMetric'];
  /** On multi-label data, the share of rows whose labels are all right. */
  accuracy: Spread;
  /** With one label a row, it equals the accuracy. */
  microF1: Spread;
  macroF1: Spread;
  /** Only for a hierarchy: the scores with every label cut to one level, to two, and so on. */
  levels?: Record<Metric, Spread>[];
  /** Only if there are any: the classes that no run was scored on. */
  unscored?: string[];
  /** Only for a blend: the mean scores of each of its parts alone. */
  parts?: Record<'network' | 'svm', Record<Metric, number>>;
  /** Only if rows were left out of the scores: how many in the mean run, and the mean scores with those too. */
  leftOut?: LeftOut;
  allRows?: Record<Metric, number>;
  /** Null if the data has no dev rows. */
  dev: (Record<Metric, Spread> & { loss: number }) | null;
  /** The mean number of weights, over the runs that give one. Absent if none does. */
  weights?: number;
  /** The mean time of a run, without the shared encoding pass. */
  seconds: number;
  /** The run folders that are at hand, each for `--checkpoint`. */
  checkpoints: string[];
  /** Has the group's best mean dev score. */
  isWinner: boolean;
  isBaseline: boolean;
  /** In the experiment's `metric`. Null for the baseline, and where there is none to compare with. */
  versusBaseline: Difference | null;
  /**
   * Only of a winner that has a rival: the second best on dev, and the winner's score minus its. The p is adjusted only if
   * one of the two is the baseline. The difference is null if they were scored on other rows.
   */
  runnerUp?: { name: string; difference: Difference | null };
}

export interface ExperimentResult {
  name: string;
  folder: string;
  /** Picks the winners, and is tested against the baseline. On multi-label data, `microF1` takes the place of `accuracy`. */
  metric: Metric;
  /** The variants with at least one finished run, in the order of the experiment's file. */
  results: VariantResult[];
  /** The runs with no result. `error` is null for one that has not been run to an end. */
  unfinished: { name: string; error: string | null }[];
  /** The variants that were left out, if any, each with the path that it `needs`. */
  notRun?: { name: string; missing: string }[];
}

export interface Mistake {
  /** Null where the data is not at hand. */
  text: string | null;
  label: string;
  predicted: string;
  /** Of `predicted` or, for a multi-label model, of its surest wrong answer on one label. */
  probability: number;
}

/** One run, or all the runs of a variant, up close. */
export interface Details {
  /** One for each run. A model without epochs has a single record. */
  histories: EpochRecord[][];
  split: 'dev' | 'test' | 'cross-validated';
  /** Of the first run, if there are several. */
  scores: Scores;
  /** The most confident first. */
  mistakes: Mistake[];
}

export const CLASS_SCORES = ['precision', 'recall', 'f1'] as const;

type ClassMeans = { label: string } & Record<(typeof CLASS_SCORES)[number], number>;

export interface VariantDetails extends Details {
  /** Each class's scores, as means over the runs that were scored on it. */
  classes?: ClassMeans[];
  /** The same of their means, with each class weighted by its rows. */
  weighted?: Omit<ClassMeans, 'label'>;
}

export interface ExperimentReport extends ExperimentResult {
  /** One for each of `results`. */
  details: VariantDetails[];
}

export type Scored = Omit<Details, 'histories'>;

/** What the report of one run shows. */
export interface RunReport {
  name: string;
  /** The text of its `config.yaml`. */
  config: string;
  history: EpochRecord[];
  /** `missing` says why the model could not be scored. */
  outcome: Scored | { missing: string };
}
