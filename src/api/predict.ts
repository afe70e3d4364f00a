import {
  abstain,
  checkThreshold,
  type Prediction,
  type PredictOptions,
  predictTexts,
} from '../classifiers/prediction.js';
import { Drift } from '../classifiers/routing/drift.js';
import { checkMaxError } from '../classifiers/routing/promises.js';
import { Router } from '../classifiers/routing/router.js';
import { type Input, type InputLayout, type InputRow, openInput } from '../data/input.js';
import { routingFinder } from '../runs/routing.js';
import { type LoadOptions, openSavedModel } from '../runs/saved-model.js';
import { silentReporter, type Task } from '../support/reporter.js';

export interface PredictFileOptions extends LoadOptions, PredictOptions {
  checkpoint: string;
  /** A table, a text file with one text a line, or a folder with one text a file. */
  data: string;
}

export interface PredictedRow {
  /** The row's own cells, by column. */
  values: InputRow['values'];
  prediction: Prediction;
}

/** Rows whose columns are known before the first is predicted. */
export interface PredictedTable extends Omit<InputLayout, 'rowCount'> {
  rowCount?: number;
  /** Loads the model when it is first read. */
  batches: AsyncIterable<PredictedRow[]>;
}

const TEXTS_AT_ONCE = 1024;
const CHARACTERS_AT_ONCE = 4_000_000;

/** Batches that do not depend on how the file was cut for reading, and so not on its format. */
export async function* evenBatches(input: Input): AsyncGenerator<InputRow[]> {
  let batch: InputRow[] = [];
  let characters = 0;
  for await (const rows of input.batches()) {
    for (const row of rows) {
      for (const value of row.values)
        characters += typeof value === 'string' ? value.length : (value?.json.length ?? 0);
      if (batch.push(row) < TEXTS_AT_ONCE && characters < CHARACTERS_AT_ONCE) continue;
      yield batch;
      batch = [];
      characters = 0;
    }
  }
  if (batch.length > 0) yield batch;
}

/**
 * Checks the checkpoint and every row of the file. The predicting happens as `batches` is read. After the last, the reporter is
 * told how far the file has drifted, if there is one and the model stores what that takes.
 */
export async function predictTable(options: PredictFileOptions): Promise<PredictedTable> {
  const { reporter = silentReporter, threshold, maxError } = options;
  checkThreshold(threshold);
  checkMaxError(maxError);
  const saved = await openSavedModel(options.checkpoint, options);
  const input = await saved.readOther((columns) => openInput(options.data, columns, reporter));
  async function* batches(): AsyncGenerator<PredictedRow[]> {
    const classifier = await saved.load();
    let [task, drift]: [Task?, Drift?] = [];
    try {
      const { router, minConfidence } = maxError ? await routingFinder(saved, classifier, reporter)(maxError) : {};
      const watcher = reporter === silentReporter ? undefined : (router ?? Router.load(saved.files));
      drift = watcher && new Drift(classifier.task, watcher);
      task = reporter.task('Predicting', input.rowCount, 'texts');
      for await (const rows of evenBatches(input)) {
        const predictions = await predictTexts(
          classifier,
          rows.map(({ text }) => text),
          { router, drift },
        );
        yield rows.map(({ values }, at) => ({
          values,
          prediction: abstain(predictions[at], { threshold, minConfidence }),
        }));
        task.advance(rows.length);
      }
    } finally {
      task?.finish();
      await classifier.dispose();
    }
    for (const line of drift?.describe() ?? []) reporter.info(line);
  }
  return { ...input, batches: batches() };
}
