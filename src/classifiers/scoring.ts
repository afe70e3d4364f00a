import type { KnownTexts } from '../data/known-texts.js';
import type { Splits } from '../data/split.js';
import { type Row, textsOf } from '../data/table.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import type { Answers, Classifier } from './classifier.js';

export interface Scoring {
  scores: Scores;
  /** The rows that count, and the classifier's probabilities for each. */
  rows: Row[];
  probabilities: Float32Array[];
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

/** Scores the rows whose texts are not among the `trained` ones, if there are any. The task must take every row. */
export async function scoreRows(classifier: Classifier, all: Row[], trained: Safeguard): Promise<Scoring | undefined> {
  if (trained === 'folds') {
    const probabilities = classifier.outOfFold as Float32Array[];
    return {
      scores: { ...classifier.task.score(probabilities, all), isCrossValidated: true },
      rows: all,
      probabilities,
    };
  }
  const { isNew, leftOut } = trained.sift(all);
  const counted = <Item>(items: Item[]): Item[] => items.filter((_, at) => isNew[at]);
  const rows = counted(all);
  if (rows.length === 0) return undefined;

  const { task } = classifier;
  const texts = textsOf(all);
  const { probabilities, parts } = classifier.withParts
    ? await classifier.withParts(texts, { cache: true })
    : { probabilities: await classifier.probabilities(texts, { cache: true }), parts: undefined };
  const scoresOf = (answers: Answers): Scores => answers.task.score(counted(answers.probabilities), rows);
  const scores: Scores = { ...scoresOf({ task, probabilities }), leftOut };
  if (parts) scores.parts = { network: scoresOf(parts.network), svm: scoresOf(parts.svm) };
  if (rows.length < all.length) {
    const { accuracy, microF1, macroF1 } = task.score(probabilities, all);
    scores.allRows = { rows: all.length, accuracy, microF1, macroF1 };
  }
  return { scores, rows, probabilities: counted(probabilities) };
}
