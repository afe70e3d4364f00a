import type { Prediction } from '../classifiers/prediction.js';
import { isEmpty } from '../data/pairs.js';
import { chunks } from '../support/arrays.js';
import { silentReporter } from '../support/reporter.js';
import { startChild } from './child.js';
import { keepLikeliest } from './decision.js';
import type { ModelSource } from './model-process-main.js';
import { ProcessEndedError, Refusal } from './refusals.js';

export interface Upload {
  bytes: Uint8Array;
  /** The ending of its name, such as `xlsx`. */
  type: string;
  /** As `data.text`, `data.pair` and `data.sheet`. */
  column?: string;
  pair?: string;
  sheet?: string;
}

/** The calls of cli/upload-process-main.ts. */
export type UploadCalls = {
  read(model: ModelSource, upload: Upload): Promise<{ texts: string[]; column?: string; warnings: string[] }>;
  /** One prediction for each text that `read` gave. */
  write(predictions: Prediction[]): Promise<{ bytes: Uint8Array; type: string }>;
};

export type UploadEvent =
  | { rows: number; column?: string; warnings: string[] }
  | { done: number }
  | { type: string; labelled: number; abstained: number; blank: number; file: string };

/** A step of progress, and the most places that a file takes in the queue. */
const ROWS_AT_ONCE = 256;
const HEAP_MB = 1024;

/**
 * Labels a file as `predict --output` would. It is read and written in a process of its own, in memory, so that a large or
 * broken one neither holds up the server nor ends it.
 */
export async function* labelUpload(
  upload: Upload,
  model: ModelSource,
  predict: (texts: string[]) => Promise<Prediction[]>,
  signal: AbortSignal,
): AsyncGenerator<UploadEvent> {
  signal.throwIfAborted();
  const child = startChild<UploadCalls>('cli/upload-process-main.js', silentReporter, {
    serialization: 'advanced',
    execArgv: [`--max-old-space-size=${HEAP_MB}`],
  });
  signal.addEventListener('abort', child.stop);
  try {
    const { texts, column, warnings } = await child.call('read', model, upload);
    yield { rows: texts.length, column, warnings };
    const predictions: Prediction[] = [];
    for (const part of chunks(texts, ROWS_AT_ONCE)) {
      // With every class's probability for every row, memory would grow with the classes too.
      for (const one of await predict(part)) predictions.push(keepLikeliest(one, one.labels?.length || 1));
      yield { done: predictions.length };
    }
    const { bytes, type } = await child.call('write', predictions);
    const blank = texts.filter(isEmpty).length;
    const abstained = predictions.filter(({ label }, at) => label === null && !isEmpty(texts[at])).length;
    yield {
      type,
      labelled: texts.length - blank - abstained,
      abstained,
      blank,
      file: Buffer.from(bytes).toString('base64'),
    };
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof ProcessEndedError)) throw error;
    throw new Refusal(413, "The file's process ended, as it does when memory runs out; use acbilstm predict --data.");
  } finally {
    signal.removeEventListener('abort', child.stop);
    await child.stop();
  }
}
