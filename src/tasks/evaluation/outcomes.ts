// What a comparison needs of a run's answers. It is the same for every task, since it asks only which labels were given.
import { type Labelled, labelsIn } from '../../data/labels.js';
import { macroF1Of, microF1Of, type Tally } from './metrics.js';

/** `accuracy` is the share of rows whose labels are all right. With one label a row, `microF1` equals it. */
export type Metric = 'accuracy' | 'microF1' | 'macroF1';

/** The index of a label or, where there is not exactly one, their indices in rising order. */
export type LabelSet = number | number[];

/** How one run did on a set of rows. Only the mistakes are listed, since they are few. */
export interface Outcome {
  /** Outcomes on the same rows have the same fingerprint. */
  fingerprint: string;
  /** The rows of each label. */
  support: number[];
  /** Only if some row has several true labels, or none: each distinct set of them, and its rows. */
  sets?: Truths;
  mistakes: [row: number, truth: LabelSet, predicted: LabelSet, probability: number][];
}

type Mistakes = Outcome['mistakes'];
type Truths = [truth: LabelSet, rows: number][];

export const membersOf = (set: LabelSet): number[] => (typeof set === 'number' ? [set] : set);

function setOf(indices: number[]): LabelSet {
  const members = [...new Set(indices)].sort((a, b) => a - b);
  return members.length === 1 ? members[0] : members;
}

export const truthsOf = ({ sets, support }: Outcome): Truths => sets ?? support.map((rows, label) => [label, rows]);

export const countRows = (outcome: Outcome): number => truthsOf(outcome).reduce((sum, [, rows]) => sum + rows, 0);

/** The same counts, less the rows of these mistakes. */
export function truthsBesides(outcome: Outcome, mistakes: Mistakes): Truths {
  const left = new Map(truthsOf(outcome).map(([truth, rows]): [string, Truths[0]] => [`${truth}`, [truth, rows]]));
  for (const [, truth] of mistakes) (left.get(`${truth}`) as Truths[0])[1]--;
  return [...left.values()];
}

/** Whether every true answer and every given one is a single label. */
export function hasOneLabelEach({ sets, mistakes }: Outcome): boolean {
  return !sets && mistakes.every(([, , predicted]) => typeof predicted === 'number');
}

function gathered(fingerprint: string, classes: number, truths: Truths, answers: Mistakes): Outcome {
  const support = Array<number>(classes).fill(0);
  const distinct = new Map<string, Truths[0]>();
  for (const [truth, rows] of truths) {
    for (const label of membersOf(truth)) support[label] += rows;
    distinct.set(`${truth}`, [truth, rows + (distinct.get(`${truth}`)?.[1] ?? 0)]);
  }
  const sets = [...distinct.values()];
  const mistakes = answers.filter(([, truth, predicted]) => `${truth}` !== `${predicted}`);
  return { fingerprint, support, ...(sets.some(([truth]) => Array.isArray(truth)) && { sets }), mistakes };
}

/** `labels` must have all that the rows and the answers name. `probabilityAt` is asked only about a mistaken row. */
export function outcomeOf(
  fingerprint: string,
  labels: string[],
  rows: Labelled[],
  answers: Labelled[],
  probabilityAt: (row: number) => number = () => 1,
): Outcome {
  const indexOf = new Map(labels.map((label, index) => [label, index]));
  const indexed = (one: Labelled): LabelSet => setOf(labelsIn(one).map((label) => indexOf.get(label) as number));
  const all = rows.map((row, at): Mistakes[0] => [at, indexed(row), indexed(answers[at]), 0]);
  const truths = all.map(([, truth]): Truths[0] => [truth, 1]);
  const outcome = gathered(fingerprint, labels.length, truths, all);
  for (const mistake of outcome.mistakes) mistake[3] = probabilityAt(mistake[0]);
  return outcome;
}

/** The outcome if its labels had these `names`, with indices into `labels`. Labels that share a name become one. */
export function relabelled(outcome: Outcome, names: string[], labels: string[]): Outcome {
  const indexOf = new Map(labels.map((label, index) => [label, index]));
  const moved = (set: LabelSet): LabelSet => setOf(membersOf(set).map((at) => indexOf.get(names[at]) as number));
  return gathered(
    outcome.fingerprint,
    labels.length,
    truthsOf(outcome).map(([truth, rows]) => [moved(truth), rows]),
    outcome.mistakes.map(([row, truth, predicted, probability]) => [row, moved(truth), moved(predicted), probability]),
  );
}

/** In a resample, `weights` counts how often each mistaken row was drawn, and `support` the drawn rows of each label. */
export function talliesOf(mistakes: Mistakes, support: number[], weights?: Int32Array): Tally[] {
  const tallies = support.map((rows): Tally => ({ correct: rows, support: rows, predicted: rows }));
  for (let at = 0; at < mistakes.length; at++) {
    const mistake = mistakes[at];
    const weight = weights ? weights[mistake[0]] : 1;
    if (weight === 0) continue;
    const truth = mistake[1];
    const predicted = mistake[2];
    // A bootstrap spends its time here, so the usual case makes no lists.
    if (typeof truth === 'number' && typeof predicted === 'number') {
      tallies[truth].correct -= weight;
      tallies[truth].predicted -= weight;
      tallies[predicted].predicted += weight;
      continue;
    }
    const given = membersOf(predicted);
    for (const label of given) tallies[label].predicted += weight;
    for (const label of membersOf(truth)) {
      tallies[label].predicted -= weight;
      if (!given.includes(label)) tallies[label].correct -= weight;
    }
  }
  return tallies;
}

/** The rows that a run is scored on. Only a resample has `weights`, and the tallies of the `original` rows. */
interface Sample {
  rows: number;
  support: number[];
  weights?: Int32Array;
  original?: Tally[];
}

export function scoreMistakes(mistakes: Mistakes, metric: Metric, sample: Sample): number {
  const { rows, support, weights, original } = sample;
  if (metric === 'accuracy') {
    return mistakes.reduce((right, mistake) => right - (weights ? weights[mistake[0]] : 1), rows) / rows;
  }
  const tallies = talliesOf(mistakes, support, weights);
  return metric === 'macroF1' ? macroF1Of(tallies, original) : microF1Of(tallies);
}

export function scoreOutcome(outcome: Outcome, metric: Metric): number {
  return scoreMistakes(outcome.mistakes, metric, { rows: countRows(outcome), support: outcome.support });
}
