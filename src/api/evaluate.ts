import { checkMaxError } from '../classifiers/routing/promises.js';
import { scoreRouted } from '../classifiers/routing/score.js';
import { rowsToScore, type Safeguard, scoreRows, whyUnscored } from '../classifiers/scoring.js';
import type { Config } from '../config/schema.js';
import { describeColumn, settingFor } from '../data/columns.js';
import { fingerprint } from '../data/dataset.js';
import { type Contents, jsonLinesOf, type Rows } from '../data/in-memory.js';
import { KnownTexts } from '../data/known-texts.js';
import { labelsIn } from '../data/labels.js';
import { withoutAncestors } from '../data/levels.js';
import { listSome } from '../data/list-some.js';
import type { ColumnsTaken } from '../data/remembered-columns.js';
import { trainingSourceOf } from '../data/settings.js';
import { spellLike } from '../data/spellings.js';
import { labelsOf, PARTS } from '../data/split.js';
import { type Row, readRows } from '../data/table.js';
import { EarlierDataError, findRowsBeside, reloadData, storedTextsOf, trainingTextsOf } from '../runs/data.js';
import { NO_TRAINING_ROWS } from '../runs/open-trained.js';
import { routingFinder } from '../runs/routing.js';
import { type LoadOptions, openSavedModel, type SavedModel } from '../runs/saved-model.js';
import { checkLabelsNamed } from '../runs/unnamed-labels.js';
import { EXPORT, OUT_OF_FOLD } from '../storage/checkpoint-files.js';
import { UserError } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import { suggest } from '../support/suggest.js';
import type { Scores } from '../tasks/evaluation/metrics.js';

type Split = (typeof PARTS)[number];

export interface EvaluateOptions extends LoadOptions {
  /** A run folder, or its `best` or `step-N` folder. */
  checkpoint: string;
  /** A split of the run's own data. Left out with no `data`: test, or dev if the run has no test rows. */
  split?: Split;
  /** Another labelled file, or the rows themselves. They are scored, but for those that the model was trained on. */
  data?: string | Rows;
  /** Between 0 and 1. The scores gain `routed`: what predicting with this `maxError` does to the rows. */
  maxError?: number;
}

/** What to add to the message when a run's rows cannot be had. */
interface Cures {
  moved: string;
  other: string;
}

const OTHER_FILE = 'To score another file, use --data FILE.';

function curesFor({ data }: Config): Cures {
  const settings = (data.train ? PARTS.filter((part) => data[part]) : ['path']).map((key) => `--set data.${key}=FILE`);
  return {
    moved: `If the run's data has moved, say where with ${settings.join(' ')}. ${OTHER_FILE}`,
    other: OTHER_FILE,
  };
}

/** Rows to score, and the texts that must not count. */
interface Examination {
  rows: Row[];
  trained: Safeguard;
  /** The table, if neither a setting nor the model's memory named its column of labels. */
  guessed?: ColumnsTaken;
}

/** A split of the run's own data, as it was in training. With none `wanted`: test, or dev if there is no test. */
export async function readSplit<Wanted extends Split = 'test'>(
  { config, record, files }: SavedModel,
  wanted: Wanted | undefined,
  reporter: Reporter,
  cures: Cures = curesFor(config),
): Promise<Examination & { split: Wanted | 'dev' | 'test' }> {
  if (record.isImported) throw new UserError(`The model has no rows of its own: ${NO_TRAINING_ROWS}. ${cures.other}`);
  if (EXPORT in files && !trainingSourceOf(config.data)) {
    throw new UserError(`An export does not say where its data is. Give --checkpoint its run folder. ${cures.other}`);
  }
  const { dataset } = await reloadData(record, config.data, reporter).catch((error) => {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`${error.message}\n${error instanceof EarlierDataError ? cures.other : cures.moved}`);
  });
  const isCrossValidated = OUT_OF_FOLD in files;
  const split = wanted ?? (dataset.test.length > 0 ? 'test' : 'dev');
  const [rows, trained] =
    split === 'train'
      ? [dataset.train, KnownTexts.none]
      : rowsToScore(
          split as 'dev' | 'test',
          dataset,
          storedTextsOf(files) ?? trainingTextsOf(dataset),
          isCrossValidated,
        );
  const part = trained === 'folds' ? 'train' : split;
  if (fingerprint(rows) !== record.fingerprints[part]) {
    const risk = part === 'train' ? '' : ', and may now include training rows';
    throw new UserError(`The ${part} rows have changed since training${risk}. ${cures.other}`);
  }
  if (rows.length === 0) throw new UserError(`This run has no ${split} rows. ${cures.other}`);
  reporter.info(trained === 'folds' ? 'Scoring by cross-validation.' : `Scoring the ${split} rows.`);
  return { split, rows, trained };
}

/** A model that keeps no hashes of its training texts may still have its data. */
async function findTrainedTexts({ record, config, files }: SavedModel, reporter: Reporter): Promise<KnownTexts> {
  const stored = storedTextsOf(files);
  if (stored) return stored;
  const found = await findRowsBeside(record, config.data);
  if (typeof found !== 'string') return trainingTextsOf(found);
  reporter.warn(
    `Rows that the model was trained on cannot be left out, and would raise the score. It has no hashes of them, ` +
      `and its data cannot be had: ${found}`,
  );
  return KnownTexts.none;
}

async function readFile(
  saved: SavedModel,
  path: string,
  contents: Contents | undefined,
  reporter: Reporter,
): Promise<Examination> {
  let guessed: ColumnsTaken | undefined;
  const rows = await saved.readOther((options) => {
    const onColumns = (taken: ColumnsTaken): void => {
      options.onColumns?.(taken);
      guessed = options.label === undefined ? taken : undefined;
    };
    return readRows(path, { ...options, onColumns, keepsSpellings: true, contents }, reporter);
  });
  return { rows, guessed, trained: await findTrainedTexts(saved, reporter) };
}

/** For a guessed column of labels that holds none of the model's classes. */
function wrongLabelColumn(table: ColumnsTaken, classes: Set<string>): UserError {
  const [taken] = table.label ?? [];
  const holdsClass = (cell: string | null): boolean => cell !== null && classes.has(cell);
  const better = table.rows.find(({ cells }) => cells.some(holdsClass))?.cells.findIndex(holdsClass);
  const cure =
    better === undefined
      ? 'set data.label to the column of labels, even if it is this one'
      : `column ${describeColumn(table, better)} has some: to read it, add --set "data.label=${settingFor(table, better)}"`;
  return new UserError(
    `${table.path}: column ${describeColumn(table, taken)} has none of the model's classes (${listSome([...classes])}); ${cure}`,
  );
}

/** Scores a trained model. */
export async function evaluate(options: EvaluateOptions): Promise<Scores> {
  const { split, maxError, reporter = silentReporter } = options;
  checkMaxError(maxError);
  const isFile = options.data === undefined || typeof options.data === 'string';
  const data = isFile ? (options.data as string | undefined) : 'data.jsonl';
  const contents = isFile ? undefined : new Map([['data.jsonl', jsonLinesOf(options.data, 'data')]]);
  if (data !== undefined && split !== undefined) throw new UserError('Give a split or a data file, not both.');
  if (split !== undefined && !PARTS.includes(split)) {
    throw new UserError(`split cannot be ${JSON.stringify(split)}; use "train", "dev" or "test".`);
  }
  const saved = await openSavedModel(options.checkpoint, options);
  const examination: Examination = await (data === undefined
    ? readSplit(saved, split, reporter)
    : readFile(saved, data, contents, reporter));
  const { rows: read, trained, guessed } = examination;
  const classifier = await saved.load();
  try {
    const { task } = classifier;
    const isExact = data === undefined || saved.config.data.exactLabels;
    const paths = withoutAncestors(read, task.state.levelSeparator);
    const rows = isExact ? paths : spellLike(paths, task.labels, data, reporter);
    const sets = rows.filter((row) => !task.takes(row));
    if (sets.length > 0) {
      throw new UserError(
        `${sets[0].file ?? data}:${sets[0].line}: ${sets.length} of ${rows.length} rows have several labels or none, ` +
          'but the model gives one label a text; give each row one, or train on multi-label data',
      );
    }
    if (saved.record.isImported) checkLabelsNamed(task.labels, labelsOf(rows));
    const known = new Set(task.labels);
    if (guessed && !rows.some((row) => labelsIn(row).some((label) => known.has(label)))) {
      throw wrongLabelColumn(guessed, known);
    }
    const unknown = rows.flatMap((row) => labelsIn(row).find((label) => !known.has(label)) ?? []);
    if (unknown.length > 0) {
      const [label] = unknown;
      reporter.warn(
        `${data}: ${unknown.length} of ${rows.length} rows count as wrong, for a label that the model was not ` +
          `trained on, such as ${JSON.stringify(label)}; ${suggest(label, task.labels)}`,
      );
    }
    const routing = maxError && (await routingFinder(saved, classifier, reporter)(maxError));
    const scoring = await scoreRows(classifier, rows, trained, { withVectors: !!routing });
    if (!scoring) {
      throw new UserError(`${whyUnscored(data ? `rows of ${data}` : 'rows')} Score other texts, with --data FILE.`);
    }
    const scores: Scores = split === 'train' ? { ...scoring.scores, onTrainingRows: true } : scoring.scores;
    if (!routing) return scores;
    const { router } = routing;
    const areHeldOut =
      trained === 'folds' ? router.state.source === 'folds' : fingerprint(read) === saved.record.fingerprints.dev;
    const { seed } = saved.config;
    return { ...scores, routed: await scoreRouted(classifier, router, scoring, { maxError, areHeldOut, seed }) };
  } finally {
    await classifier.dispose();
  }
}
