// Ranks rows by how firmly an SVM that has not seen them prefers another label.
import { setImmediate } from 'node:timers/promises';
import { marginsOf } from '../../classifiers/classical/linear-model.js';
import { svmSettings } from '../../classifiers/classical/settings.js';
import { solveSvm } from '../../classifiers/classical/solver.js';
import { countLabels, labelsIn } from '../../data/labels.js';
import { isEmpty } from '../../data/pairs.js';
import { labelsOf, ranked } from '../../data/split.js';
import type { Row } from '../../data/table.js';
import { essenceOf } from '../../data/text-keys.js';
import { loadAnalyser } from '../../features/ngrams.js';
import { Vectoriser } from '../../features/vectoriser.js';
import { chunks } from '../../support/arrays.js';
import type { Reporter } from '../../support/reporter.js';
import { taskOfRows } from '../../tasks/registry.js';
import type { Calibration } from '../../tasks/task.js';

interface Suspicion<Item> {
  row: Item;
  predicted: string;
  /** The probability of `predicted`, less that of the row's label. Of several labels, the most disputed counts. */
  doubt: number;
}

export interface Ranking<Item> {
  /** How many rows were predicted. */
  checked: number;
  /** Those that were given another label, the most doubtful first. */
  suspicions: Suspicion<Item>[];
}

/** The work grows with the characters, and with the characters times the classes. Each limit bounds both. */
interface Budget {
  learn: { characters: number; timesClasses: number };
  predict: { characters: number; timesClasses: number };
}

const BUDGET: Budget = {
  learn: { characters: 600_000, timesClasses: 6e6 },
  predict: { characters: 2e7, timesClasses: 1e9 },
};
const FOLDS = 5;
const CHARACTERS_READ = 200;
const ROWS_AT_ONCE = 2048;

interface Planned<Item> {
  row: Item;
  fold: number;
  isLearnt: boolean;
}

/** The rows to predict. Past the budget, they and the rows to learn from are samples, each class in proportion. */
function plan<Item extends Row>(rows: Item[], classes: number, budget: Budget): Planned<Item>[] | undefined {
  const total = rows.reduce((sum, { text }) => sum + Math.min(text.length, CHARACTERS_READ), 0);
  const [learnt, predicted] = [budget.learn, budget.predict].map(
    ({ characters, timesClasses }) => Math.min(characters, timesClasses / classes) / total,
  );
  if (learnt * rows.length < FOLDS * classes) return undefined;
  // Copies of a text share a fold, or a wrong label would vouch for its copy.
  const foldOf = new Map<string, number>();
  return ranked(rows, 0).flatMap(({ row, rank, size }) => {
    const isWithin = (share: number): boolean => rank < Math.max(FOLDS, share * size);
    if (!isWithin(predicted)) return [];
    const essence = essenceOf(row.text);
    const fold = foldOf.get(essence) ?? rank % FOLDS;
    foldOf.set(essence, fold);
    return [{ row, fold, isLearnt: isWithin(learnt) }];
  });
}

/**
 * No two rows may have the same text and label. Empty texts are passed over, and so are classes too small to have a
 * row in each fold. Where no ranking can be made, it resolves to the reason.
 */
export async function rankWrongLabels<Item extends Row>(
  all: Item[],
  reporter: Reporter,
  budget = BUDGET,
): Promise<Ranking<Item> | string> {
  const filled = all.filter(({ text }) => !isEmpty(text));
  const counts = countLabels(filled);
  const rows = filled.filter((row) => labelsIn(row).every((label) => (counts.get(label) as number) >= FOLDS));
  const labels = labelsOf(rows);
  if (labels.length < 2) return `it takes 2 classes of ${FOLDS} distinct texts`;
  const planned = plan(rows, labels.length, budget);
  if (!planned) return `${labels.length} classes are too many for texts of this length`;

  const model = svmSettings.parse({ type: 'svm' });
  const analyse = await loadAnalyser({ segmenter: 'jieba', text: { maxCharacters: CHARACTERS_READ }, model });
  const textsOf = (part: Planned<Item>[]): string[] => part.map(({ row }) => row.text);
  const rowsOf = (part: Planned<Item>[]): Row[] => part.map(({ row }) => row);
  const task = taskOfRows(all, labels);
  let calibration: Calibration | undefined;
  const suspicions: Suspicion<Item>[] = [];

  const bar = reporter.task('Looking for wrong labels', FOLDS * labels.length, 'fits');
  const afterPass = (solved: number): Promise<void> => setImmediate(bar.advance(solved));
  try {
    for (let fold = 0; fold < FOLDS; fold++) {
      const seen = planned.filter((item) => item.isLearnt && item.fold !== fold);
      const unseen = planned.filter((item) => item.fold === fold);
      const { vectoriser, rows: vectors } = await Vectoriser.fit(analyse, textsOf(seen));
      const options = { classes: labels.length, cost: model.cost, seed: 0, afterPass };
      const solution = await solveSvm(vectors, task.targets(rowsOf(seen)), options);
      for (const part of chunks(unseen, ROWS_AT_ONCE)) {
        const margins = marginsOf(vectoriser.transform(textsOf(part)), solution.model);
        // Only the first rows calibrate, so that the doubts of all folds can be compared.
        calibration ??= task.calibrate(margins, task.targets(rowsOf(part)));
        const { temperature, shift } = calibration;
        for (const [index, { row }] of part.entries()) {
          const shifted = margins[index].map((margin) => margin + shift);
          const found = task.disagreement(task.probabilities(shifted, temperature), row);
          if (found && found.doubt > 0) suspicions.push({ row, predicted: found.predicted, doubt: found.doubt });
        }
        await setImmediate(); // Lets signal handlers run.
      }
    }
  } finally {
    bar.finish();
  }
  return { checked: planned.length, suspicions: suspicions.sort((a, b) => b.doubt - a.doubt) };
}
