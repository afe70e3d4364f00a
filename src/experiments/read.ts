import { fingerprint } from '../data/dataset.js';
import { type Labelled, labelledWith } from '../data/labels.js';
import { trainingSourceOf } from '../data/settings.js';
import type { Row } from '../data/table.js';
import { CLASS_SCORES, type Details, type ExperimentReport, type VariantDetails } from '../reports/content.js';
import { newRunData } from '../runs/data.js';
import { withNewDefaults } from '../runs/record.js';
import { memoize } from '../support/collections.js';
import { UserError } from '../support/errors.js';
import { onceEach } from '../support/once-each.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { meansOf } from '../tasks/evaluation/metrics.js';
import { type LabelSet, membersOf, talliesOf, truthsBesides } from '../tasks/evaluation/outcomes.js';
import { taskOf } from '../tasks/registry.js';
import type { StoredExperiment } from './folder.js';
import type { StoredClassifiers } from './results.js';
import { meansOver, type Summarised, summarise } from './summary.js';

function classMeans({ trials, outcomes }: Summarised): Pick<VariantDetails, 'classes' | 'weighted'> {
  const runs = outcomes.map(({ mistakes, support }, run) => meansOf(trials[run].labels, talliesOf(mistakes, support)));
  const classes = [...new Set(runs.flatMap(({ labels }) => labels))].flatMap((label) => {
    const own = runs.flatMap(({ perClass }) => (perClass[label]?.support > 0 ? [perClass[label]] : []));
    return own.length > 0 ? [{ label, ...meansOver(own, CLASS_SCORES, (scores, key) => scores[key]) }] : [];
  });
  const names = { precision: 'weightedPrecision', recall: 'weightedRecall', f1: 'weightedF1' } as const;
  const weighted = meansOver(runs, CLASS_SCORES, (run, key) => run[names[key]]);
  return { classes, weighted };
}

/** Of the row's first run. `rows` are those that it was scored on, if they are at hand. */
function detailsOf({ result, trials, outcomes }: Summarised, rows: Row[] | undefined): Details {
  const [task, [outcome]] = [taskOf(trials[0]), outcomes];
  const { mistakes } = outcome;
  const named = (set: LabelSet): Labelled => labelledWith(membersOf(set).map((at) => task.labels[at]));
  const correct = truthsBesides(outcome, mistakes).flatMap(([truth, count]) => Array(count).fill(named(truth)));
  const column = (index: 1 | 2): Labelled[] => [...correct, ...mistakes.map((mistake) => named(mistake[index]))];
  return {
    histories: trials.map(({ history }) => history),
    split: result.split,
    scores: task.scoreAnswers(column(2), column(1)),
    mistakes: mistakes
      .toSorted((a, b) => b[3] - a[3])
      .map(([row, truth, predicted, probability]) => ({
        text: rows?.[row].text ?? null,
        label: named(truth).label,
        predicted: named(predicted).label,
        probability,
      })),
  };
}

/** The rows that a variant's first run was scored on, if the data still has them. */
async function scoredRowsOf(
  { result: { split }, trials: [trial], outcomes: [outcome] }: Summarised,
  reporter: Reporter,
): Promise<Row[] | undefined> {
  const config = withNewDefaults(trial.config);
  const data = await newRunData(config, silentReporter, trial.inputs.splitRule ?? 1).catch((error) => {
    if (!(error instanceof UserError)) throw error;
  });
  const omitted = new Set(outcome.omitted?.rows);
  const counted = data?.dataset[split].filter((_, at) => !omitted.has(at));
  if (counted && fingerprint(counted) === outcome.fingerprint) return counted;
  const source = trainingSourceOf(config.data);
  reporter.warn(`${source} is missing or has changed, so the page shows mistakes without their texts.`);
}

/** The table of an experiment's finished trials, and what its page shows. */
export async function readExperimentReport(stored: StoredExperiment, reporter: Reporter): Promise<ExperimentReport> {
  const { summary, rows } = summarise(stored as StoredClassifiers);
  const once = onceEach(reporter, (message) => message);
  const textsOf = memoize(
    (row: Summarised) => scoredRowsOf(row, once),
    ({ outcomes }) => outcomes[0].fingerprint,
  );
  const details: VariantDetails[] = [];
  for (const row of rows) details.push({ ...detailsOf(row, await textsOf(row)), ...classMeans(row) });
  return { ...summary, details };
}
