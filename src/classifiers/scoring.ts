import { fairRowsOf } from '../data/few-labels.js';
import type { KnownTexts } from '../data/known-texts.js';
import { labelsIn } from '../data/labels.js';
import type { Splits } from '../data/split.js';
import { type Row, textsOf } from '../data/table.js';
import { errorByCoverage, type Verdict } from '../tasks/evaluation/coverage.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import type { Task } from '../tasks/task.js';
import type { Answers, Classifier, Outputs } from './classifier.js';

export interface Scoring {
  scores: Scores;
  /** The rows that count, and the classifier's probabilities for each. */
  rows: Row[];
  probabilities: Float32Array[];
  /** Only if they were asked for, and the classifier has any. */
  vectors?: Float32Array[];
}

/** Why rows that are all left out have no score. `name` is what they are, such as `test rows`. */
export function whyUnscored(name: string): string {
  return `The ${name} have no score: training has seen every one of their texts, or a near copy of it.`;
}

/** What keeps a score fair: the texts that must not count or, for the training rows themselves, their folds. */
export type Safeguard = KnownTexts | 'folds';

/** The rows that score one part of a run. A cross-validated model with no such part has its training rows instead. */
export function rowsToScore(
  part: 'dev' | 'test',
  dataset: Splits,
  trained: KnownTexts,
  isCrossValidated: boolean,
): [rows: Row[], safeguard: Safeguard] {
  if (isCrossValidated && dataset[part].length === 0) return [dataset.train, 'folds'];
  return [dataset[part], trained.forPart(part, dataset)];
}

export function verdictsOf(task: Task, probabilities: Float32Array[], rows: Row[]): Verdict[] {
  const known = new Set(task.labels);
  return probabilities.map((own, at) => ({
    confidence: task.confidence(own),
    isWrong: task.disagreement(own, rows[at]) !== undefined || labelsIn(rows[at]).some((label) => !known.has(label)),
  }));
}

function scoresWithCoverage(task: Task, probabilities: Float32Array[], rows: Row[]): Scores {
  return {
    ...task.score(probabilities, rows),
    errorByCoverage: errorByCoverage(verdictsOf(task, probabilities, rows)),
  };
}

/** One pass, which gives a blend's parts too. */
export async function outputsOf(
  classifier: Classifier,
  texts: string[],
  { cache, withVectors }: { cache: boolean; withVectors?: boolean },
): Promise<Outputs> {
  if (withVectors && classifier.withVectors) return classifier.withVectors(texts, { cache });
  return (
    classifier.withParts?.(texts, { cache }) ?? { probabilities: await classifier.probabilities(texts, { cache }) }
  );
}

/** Scores the rows whose texts are not among the `trained` ones, if there are any. The task must take every row. */
export async function scoreRows(
  classifier: Classifier,
  all: Row[],
  trained: Safeguard,
  { withVectors = false } = {},
): Promise<Scoring | undefined> {
  const { task } = classifier;
  if (trained === 'folds') {
    const fair = fairRowsOf(all);
    const [rows, probabilities] = [
      fair.map((row) => all[row]),
      fair.map((row) => (classifier.outOfFold as Float32Array[])[row]),
    ];
    return {
      scores: { ...scoresWithCoverage(task, probabilities, rows), isCrossValidated: true },
      rows,
      probabilities,
    };
  }
  const { isNew, leftOut } = trained.sift(all);
  const counted = <Item>(items: Item[]): Item[] => items.filter((_, at) => isNew[at]);
  const rows = counted(all);
  if (rows.length === 0) return undefined;

  const { probabilities, parts, vectors } = await outputsOf(classifier, textsOf(all), { cache: true, withVectors });
  const scoresOf = (answers: Answers): Scores => answers.task.score(counted(answers.probabilities), rows);
  const scores: Scores = { ...scoresWithCoverage(task, counted(probabilities), rows), leftOut };
  if (parts) scores.parts = { network: scoresOf(parts.network), svm: scoresOf(parts.svm) };
  if (rows.length < all.length) {
    const { accuracy, microF1, macroF1 } = task.score(probabilities, all);
    scores.allRows = { rows: all.length, accuracy, microF1, macroF1 };
  }
  return { scores, rows, probabilities: counted(probabilities), vectors: vectors && counted(vectors) };
}
