import { readTexts } from '../data/table.js';
import { chunks } from '../inference/batches.js';
import type { Prediction } from '../inference/prediction.js';
import { silentReporter } from '../support/reporter.js';
import { predictTexts } from './load-classifier.js';
import { type LoadOptions, openSavedModel } from './saved-model.js';

export interface PredictFileOptions extends LoadOptions {
  checkpoint: string;
  /** A table, or a text file with one text a line. */
  data: string;
}

const TEXTS_AT_ONCE = 1024;

/** Yields one prediction for each row of a file, in order. */
export async function* predictFile(options: PredictFileOptions): AsyncGenerator<Prediction> {
  const { reporter = silentReporter } = options;
  const saved = await openSavedModel(options.checkpoint, options);
  const texts = await saved.readOther((columns) => readTexts(options.data, columns, reporter));
  const classifier = await saved.load();
  const task = reporter.task('Predicting', texts.length, 'texts');
  try {
    for (const part of chunks(texts, TEXTS_AT_ONCE)) {
      yield* await predictTexts(classifier, part);
      task.advance(part.length);
    }
  } finally {
    task.finish();
    await classifier.dispose();
  }
}
