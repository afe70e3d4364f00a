import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Classifier } from '../classifiers/classifier.js';
import { type Prediction, toPrediction } from '../classifiers/prediction.js';
import { classifierKindOf } from '../classifiers/registry.js';
import { rowsToScore, scoreRows, whyUnscored } from '../classifiers/scoring.js';
import type { ConfigOptions } from '../config/load.js';
import type { Config } from '../config/schema.js';
import type { Dataset } from '../data/dataset.js';
import { summarise } from '../data/findings.js';
import { type Contents, type Rows, type SplitRows, withRows } from '../data/in-memory.js';
import type { KnownTexts } from '../data/known-texts.js';
import { hasUsualSplit, trainingSourceOf } from '../data/settings.js';
import type { Row } from '../data/table.js';
import { pretrainedModelOf } from '../encoders/registry.js';
import { engineSettingsOf } from '../engine/settings.js';
import { loadRunConfig } from '../runs/config.js';
import { newRunData, peekAtRecord, reloadData } from '../runs/data.js';
import { mayChoosePrompt, recipeForSize } from '../runs/default-recipe.js';
import { openSavedModel } from '../runs/saved-model.js';
import { type Fitted, trainOn } from '../runs/train.js';
import { withUnlabelled } from '../runs/unlabelled.js';
import { UserError, unlessAborted } from '../support/errors.js';
import { type Reporter, silentReporter } from '../support/reporter.js';
import type { Scores } from '../tasks/evaluation/metrics.js';
import { hasChinese } from '../text/words.js';
import type { EpochListener, EpochRecord } from '../training/history.js';

export interface TrainOptions extends Omit<ConfigOptions, 'data'> {
  /** A file of labelled texts, or the rows themselves, in place of the config's data. The run folder keeps such rows. */
  data?: string | Rows | SplitRows;
  /** The run folder. Left out: `checkpoints/<the config's name>`. */
  out?: string;
  /** A trained model to start from, whose rows join the new ones. With no `config`, the run takes that model's settings too. */
  from?: string;
  /** Continue from the folder's last checkpoint, if it has one. With `out` and no `config`, the settings are the run's own. */
  resume?: boolean;
  reporter?: Reporter;
  /** On abort, the step under way ends, the run is saved, and `train` rejects with an `InterruptedError`. */
  signal?: AbortSignal;
  /** Is called and awaited after each epoch. After `stop()`, the run ends there as an early stop does, and is scored. */
  onEpoch?(epoch: EpochRecord, run: { stop(): void }): unknown;
}

export interface TrainResult {
  /** The run folder. */
  checkpoint: string;
  steps: number;
  /** How many weights were trained. A frozen encoder's do not count. Absent for a forest or an RBF SVM. */
  weights?: number;
  /** Of this call. */
  seconds: number;
  rows: { train: number; dev: number; test: number };
  /**
   * Of the best epoch's weights. Null for a split with no rows that the model was not trained on. Where labels are too
   * few to hold any out, both are the same cross-validated scores.
   */
  dev: Scores | null;
  test: Scores | null;
  /** With `from`: the scores on that model's test rows, of that model and of the new one. */
  oldTest?: { before: Scores; after: Scores };
  /** For the first test row, or else the first dev or training row. */
  sample: Prediction;
}

async function assess(
  { classifier, trained, dev: onDev }: Fitted,
  dataset: Dataset,
  reporter: Reporter,
): Promise<Pick<TrainResult, 'dev' | 'test' | 'sample'>> {
  const onTest = await scoreRows(classifier, ...rowsToScore('test', dataset, trained, !!classifier.outOfFold));
  const scores = { dev: onDev ?? null, test: onTest?.scores ?? null };
  for (const part of ['dev', 'test'] as const) {
    if (!scores[part] && dataset[part].length > 0) reporter.warn(whyUnscored(`${part} rows`));
  }
  const { text } = dataset.test[0] ??
    dataset.dev[0] ??
    dataset.train[0] ?? { text: dataset.unlabelled?.[0] ?? dataset.labels[0] };
  const [probabilities] = await classifier.probabilities([text], { cache: true });
  return { ...scores, sample: toPrediction(text, classifier.task, probabilities) };
}

/** The scores of the model that the run started from. A resumed run can do without that model. */
async function scoreOrigin(
  { training, encoder, ...rest }: Config,
  rows: Row[],
  trained: KnownTexts,
  reporter: Reporter,
): Promise<Scores | undefined> {
  const model = pretrainedModelOf(encoder);
  const set = { ...engineSettingsOf(rest), ...(model && { 'encoder.model': model }) };
  let classifier: Classifier | undefined;
  try {
    classifier = await (await openSavedModel(training.startFrom as string, { set })).load();
    // A model that gives one label a text has no answer to compare with a set of them.
    if (!rows.every(classifier.task.takes)) return undefined;
    return (await scoreRows(classifier, rows, trained))?.scores;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    reporter.warn(`The old test rows have no score from before this run. ${error.message}`);
    return undefined;
  } finally {
    await classifier?.dispose();
  }
}

function listenerOf({ onEpoch }: TrainOptions): EpochListener | undefined {
  if (onEpoch === undefined) return undefined;
  if (typeof onEpoch !== 'function')
    throw new UserError('onEpoch takes a function, as in onEpoch: (epoch, run) => run.stop().');
  return async (record) => {
    let isStopped = false;
    const stop = (): void => {
      isStopped = true;
    };
    await onEpoch(structuredClone(record), { stop });
    return isStopped;
  };
}

/** The run's settings and folder. Rows in memory stand in the settings as the files that the folder will keep. */
async function locateRun({
  data,
  ...options
}: TrainOptions): Promise<{ config: Config; out: string; isDefault: boolean; contents?: Contents }> {
  const isFile = data === undefined || typeof data === 'string';
  const resumed = options.resume ? options.out : undefined;
  const { config, name, isDefault } = await loadRunConfig({
    ...options,
    resumed,
    data: isFile ? data : undefined,
  });
  const out = options.out ?? join('checkpoints', name);
  // A run that began with the default config goes on with the recipe that it had then.
  if (options.resume && !resumed && isDefault && existsSync(out)) return locateRun({ ...options, data, out });
  if (resumed && isFile && !options.config && !trainingSourceOf(config.data) && !config.data.classes) {
    throw new UserError(`${out} holds no run to resume. Check --out, or start the run with --config or --data.`);
  }
  if (isFile) return { config, out, isDefault };
  const { contents, ...source } = withRows(config.data, data, resolve(out));
  return { config: { ...config, ...source }, out, isDefault, contents };
}

/** The default config with the recipe for its training rows. The data has been read, so its settings stay. */
async function withRecipe(
  given: Config,
  dataset: Dataset,
  { set = [], from }: TrainOptions,
  reporter: Reporter,
): Promise<Config> {
  const recipe = await recipeForSize(dataset, given, set, reporter);
  if (Object.keys(recipe).length === 0) return given;
  return { ...(await loadRunConfig({ set, from, recipe })).config, data: given.data };
}

/** Trains a classifier, keeps its checkpoints in a run folder, and scores the best one. */
export async function train(options: TrainOptions = {}): Promise<TrainResult> {
  const started = performance.now();
  const { reporter = silentReporter, resume = false, signal } = options;
  const { config: given, out, isDefault, contents } = await locateRun(options);
  const begun = resume ? await peekAtRecord(out) : undefined;
  const mayBeFew =
    classifierKindOf(given.model).isForFewLabels || (isDefault && mayChoosePrompt(given, options.set ?? []));
  const unsplit = mayBeFew && hasUsualSplit(given.data) ? 'if few' : undefined;
  const reading = begun
    ? reloadData(begun, given.data, reporter, contents)
    : newRunData(given, reporter, undefined, { contents, unsplit });
  const data = await unlessAborted(reading, signal);
  const { dataset, oldTest = [] } = data;
  const rows = { train: dataset.train.length, dev: dataset.dev.length, test: dataset.test.length };
  const parts =
    dataset.isUnsplit && rows.dev + rows.test === 0
      ? `${rows.train} labelled rows, too few to hold any out`
      : `${rows.train} training, ${rows.dev} dev and ${rows.test} test rows`;
  reporter.info(`${dataset.labels.length} classes; ${parts}.`);
  for (const line of summarise(dataset)) reporter.info(line);
  const isChinese = 2 * dataset.train.filter(({ text }) => hasChinese(text)).length >= dataset.train.length;
  if (isChinese && given.segmenter === 'english') {
    reporter.warn('Most texts have Chinese, and segmenter is english, which finds no Chinese words. Use jieba.');
  } else if (!isChinese && given.segmenter !== 'english' && isDefault) {
    reporter.warn('Most texts have no Chinese, which the defaults are for. For English, add --config english.yaml.');
  }
  const config = isDefault ? await unlessAborted(withRecipe(given, dataset, options, reporter), signal) : given;
  if (config.data.unlabelled && !classifierKindOf(config.model).isForFewLabels) {
    reporter.warn(
      `data.unlabelled is not used: only model.type prompt, which is for few labels, learns from it. "acbilstm distill" ` +
        'will teach those texts to a student.',
    );
  }
  const learnt = begun ? data : await unlessAborted(withUnlabelled(data, config, reporter), signal);
  const { after, trained, ...result } = await trainOn(
    config,
    learnt,
    { out, resume, reporter, signal, onEpoch: listenerOf(options) },
    async (fitted) => ({
      checkpoint: fitted.run.folder,
      steps: fitted.steps,
      weights: fitted.classifier.weightCount,
      rows,
      ...(await assess(fitted, learnt.dataset, reporter)),
      after: (await scoreRows(fitted.classifier, oldTest, fitted.trained))?.scores,
      trained: fitted.trained,
    }),
  );
  // Only now, so that the two models are never in memory together.
  const before = after && (await scoreOrigin(config, oldTest, trained, reporter));
  const seconds = (performance.now() - started) / 1000;
  return { ...result, seconds, ...(before && after && { oldTest: { before, after } }) };
}
