import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Difference, ExperimentResult, VariantResult } from '../reports/content.js';
import { metricsOfRows } from '../reports/groups.js';
import { groupBy } from '../support/collections.js';
import {
  differenceOf,
  holm,
  type Metric,
  mean,
  type Outcome,
  type PairedDifference,
  seedsDiffer,
  spreadsOf,
} from '../tasks/evaluation/comparison.js';
import { relabelled, scoreOutcome } from '../tasks/evaluation/outcomes.js';
import { taskOf } from '../tasks/registry.js';
import { RUNS } from './folder.js';
import type { ClassifierPlan, StoredClassifiers, StoredScores, TrialOutcome, TrialResult } from './results.js';

/** A row of the table, and what is behind it. */
export interface Summarised {
  result: VariantResult;
  trials: TrialResult[];
  /** On `result.split`. */
  outcomes: TrialOutcome[];
  isComplete: boolean;
}

const METRICS = ['accuracy', 'microF1', 'macroF1'] as const;

const scoreIn = (scores: StoredScores, metric: Metric): number => scores[metric] ?? scores.accuracy;

function byKey<Key extends string, Value>(keys: readonly Key[], valueAt: (key: Key) => Value): Record<Key, Value> {
  return Object.fromEntries(keys.map((key) => [key, valueAt(key)])) as Record<Key, Value>;
}

/** The mean over the runs of each of these figures. */
export function meansOver<Run, Key extends string>(
  runs: Run[],
  keys: readonly Key[],
  figure: (run: Run, key: Key) => number,
): Record<Key, number> {
  return byKey(keys, (key) => mean(runs.map((run) => figure(run, key))));
}

function partsOf(outcomes: TrialOutcome[]): Pick<VariantResult, 'parts'> {
  const all = outcomes.flatMap(({ parts }) => parts ?? []);
  if (all.length < outcomes.length) return {};
  return {
    parts: byKey(['network', 'svm'], (part) => meansOver(all, METRICS, (run, metric) => scoreIn(run[part], metric))),
  };
}

function omissionsOf(outcomes: TrialOutcome[]): Pick<VariantResult, 'leftOut' | 'allRows'> {
  if (!outcomes.some(({ omitted }) => omitted)) return {};
  return {
    leftOut: meansOver(outcomes, ['trained', 'nearCopies', 'dev'], (run, reason) => run.omitted?.leftOut[reason] ?? 0),
    allRows: meansOver(outcomes, METRICS, (run, metric) =>
      run.omitted ? scoreIn(run.omitted.allRows, metric) : scoreOutcome(run, metric),
    ),
  };
}

/** `whole` are the scores of whole paths, and so of the last level. */
function levelsOf(
  trials: TrialResult[],
  outcomes: Outcome[],
  whole: Pick<VariantResult, Metric>,
): Pick<VariantResult, 'levels'> {
  const cuts = trials.map((trial) => taskOf(trial).labelsByLevel ?? []);
  const depth = Math.min(...cuts.map(({ length }) => length));
  if (depth === 0) return {};
  const upper = Array.from({ length: depth - 1 }, (_, level) => {
    const labels = [...new Set(cuts.flatMap((own) => own[level]))];
    return spreadsOf(outcomes.map((outcome, run) => relabelled(outcome, cuts[run][level], labels)));
  });
  return { levels: [...upper, whole] };
}

function summariseVariant(
  { name, group, settings, runs }: ClassifierPlan['variants'][number],
  { plan, results: finished, folder }: StoredClassifiers,
): Summarised[] {
  const ids = runs.flatMap(({ id }) => (id !== null && finished.has(id) ? [id] : []));
  const trials = ids.map((id) => finished.get(id) as TrialResult);
  const split = trials.every(({ test }) => test) ? 'test' : 'dev';
  const outcomes = trials.flatMap((trial) => trial[split] ?? []);
  if (outcomes.length === 0) return [];
  const scores = spreadsOf(outcomes);
  const dev = trials.flatMap((trial) => trial.dev ?? []);
  const scored = new Set(outcomes.flatMap(({ support }, run) => trials[run].labels.filter((_, at) => support[at] > 0)));
  const unscored = [...new Set(trials.flatMap(({ labels }) => labels))].filter((label) => !scored.has(label));
  const weights = trials.flatMap((trial) => trial.weights ?? []);
  const result: VariantResult = {
    name,
    group,
    settings,
    runs: trials.length,
    split,
    splitRule: trials[0].inputs.splitRule ?? 1,
    seedsDiffer: seedsDiffer(outcomes),
    leadMetric: taskOf(trials[0]).leadMetric,
    ...scores,
    ...levelsOf(trials, outcomes, scores),
    ...(unscored.length > 0 && { unscored }),
    ...partsOf(outcomes),
    ...omissionsOf(outcomes),
    dev: dev.length > 0 ? { ...spreadsOf(dev), loss: mean(dev.map(({ loss }) => loss)) } : null,
    ...(weights.length > 0 && { weights: Math.round(mean(weights)) }),
    seconds: mean(trials.map(({ seconds }) => seconds)),
    checkpoints: ids.map((id) => join(folder, RUNS, id)).filter((path) => existsSync(path)),
    isWinner: false,
    isBaseline: name === plan.baseline,
    versusBaseline: null,
  };
  return [{ result, trials, outcomes, isComplete: trials.length === runs.length }];
}

/** Two rows may order their labels differently, as when one starts from a trained model. */
function differenceBetween(row: Summarised, other: Summarised, metric: Metric): PairedDifference | undefined {
  const labels = [...new Set([row, other].flatMap(({ trials }) => trials.flatMap((trial) => trial.labels)))];
  const [ours, theirs] = [row, other].map(({ trials, outcomes }) =>
    outcomes.map((outcome, run) => relabelled(outcome, trials[run].labels, labels)),
  );
  return differenceOf(ours, theirs, metric);
}

/** A comparison with the baseline is one of the table's, and keeps its adjusted p. Any other is the only one of its kind. */
function leadOver(winner: Summarised, second: Summarised, metric: Metric): Difference | null {
  if (second.result.isBaseline) return winner.result.versusBaseline;
  if (winner.result.isBaseline) {
    const behind = second.result.versusBaseline;
    return behind && { ...behind, mean: 0 - behind.mean, interval: [0 - behind.interval[1], 0 - behind.interval[0]] };
  }
  const difference = differenceBetween(winner, second, metric);
  return difference ? { ...difference, adjustedP: difference.p } : null;
}

/** Names the group's winner on dev, tests each row against the baseline, and the winner against the runner-up. */
function compare(rows: Summarised[], plan: ClassifierPlan): void {
  const { metric } = metricsOfRows(
    rows.map(({ result }) => result),
    plan.metric,
  );
  const contenders = rows.some(({ isComplete }) => isComplete) ? rows.filter(({ isComplete }) => isComplete) : rows;
  // Equal means can differ in their last bit, and the loss should decide between them.
  const [winner, second] = contenders
    .flatMap((row) =>
      row.result.dev ? [{ ...row, score: row.result.dev[metric].mean, loss: row.result.dev.loss }] : [],
    )
    .sort((a, b) => (Math.abs(a.score - b.score) > 1e-12 ? b.score - a.score : a.loss - b.loss));
  if (winner) winner.result.isWinner = true;

  const baseline = rows.find(({ result }) => result.isBaseline);
  const tested = rows.flatMap((row) => {
    const difference = baseline && row !== baseline && differenceBetween(row, baseline, metric);
    return difference ? [{ result: row.result, difference }] : [];
  });
  const adjusted = holm(tested.map(({ difference }) => difference.p));
  for (const [index, { result, difference }] of tested.entries()) {
    result.versusBaseline = { ...difference, adjustedP: adjusted[index] };
  }
  if (second) winner.result.runnerUp = { name: second.result.name, difference: leadOver(winner, second, metric) };
}

export function summarise(stored: StoredClassifiers): { summary: ExperimentResult; rows: Summarised[] } {
  const { folder, plan, results: finished } = stored;
  const rows = plan.variants.flatMap((variant) => summariseVariant(variant, stored));
  for (const members of groupBy(rows, ({ result }) => result.group)) compare(members, plan);
  const unfinished = plan.variants
    .flatMap(({ runs }) => runs)
    .filter(({ id }) => id === null || !finished.has(id))
    .map(({ name, error }) => ({ name, error: error ?? null }));
  const { name, notRun } = plan;
  const results = rows.map(({ result }) => result);
  const { metric } = metricsOfRows(results, plan.metric);
  return { summary: { name, folder, metric, results, unfinished, ...(notRun && { notRun }) }, rows };
}
