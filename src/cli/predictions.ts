import { randomUUID } from 'node:crypto';
import { fstatSync } from 'node:fs';
import { mkdir, open, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Prediction } from '../inference/prediction.js';
import { errorCode, errorMessage, UserError } from '../support/errors.js';
import { PARTIAL_SUFFIX, writeAtomically } from '../support/files.js';
import { printable } from '../support/printable.js';
import { toJson } from './output.js';
import { catchSignals } from './signals.js';
import { percent } from './units.js';

const WRITE_CHARACTERS = 1 << 16;

/** The likeliest labels, the predicted one first even in a tie. */
function likeliest({ label, probabilities }: Prediction, count: number): [string, number][] {
  return Object.entries(probabilities)
    .sort(([a, p], [b, q]) => Number(b === label) - Number(a === label) || q - p)
    .slice(0, count);
}

/** Labels with their probabilities, then the text, separated by tabs. */
export function formatPrediction(prediction: Prediction, topK = 1): string {
  const guesses = likeliest(prediction, topK).flatMap(([label, probability]) => [label, `${percent(probability)}%`]);
  return [...guesses, prediction.text].map(printable).join('\t');
}

export function predictionJson(prediction: Prediction, topK?: number): string {
  if (topK === undefined) return toJson(prediction);
  return toJson({ ...prediction, probabilities: Object.fromEntries(likeliest(prediction, topK)) });
}

/** Refuses an output file before any work is done. `input` is a path, or the descriptor of stdin. */
export async function checkOutput(output: string, input?: string | number): Promise<void> {
  if (!/\.(jsonl|ndjson)$/i.test(output)) {
    throw new UserError(`--output ${output}: predictions are written as JSON Lines; end the name with .jsonl`);
  }
  const target = await stat(output).catch(() => undefined);
  if (target?.isDirectory()) throw new UserError(`--output ${output}: is a folder; name a file`);
  if (!target || input === undefined) return;
  const source = typeof input === 'number' ? fstatSync(input) : await stat(input).catch(() => undefined);
  if (source?.dev === target.dev && source.ino === target.ino) {
    throw new UserError(`--output ${output}: this is the input file; choose another name`);
  }
}

/**
 * Gathers the content in a file that has no name, so that nothing is left however the process ends meanwhile. Only
 * the copy into place, which is short, holds off signals.
 */
async function writeWhenWhole(path: string, content: AsyncIterable<string>): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const spoolPath = `${path}.${randomUUID()}${PARTIAL_SUFFIX}`;
  const spool = await open(spoolPath, 'wx+');
  try {
    await rm(spoolPath);
    await writeFile(spool, content);
    const held = catchSignals(() => {});
    const whole = spool.createReadStream({ start: 0, encoding: 'utf8', autoClose: false });
    await writeAtomically(path, whole).finally(() => {
      whole.destroy();
      held.dispose();
    });
  } finally {
    await spool.close();
  }
}

/** Streams JSON Lines to a file that appears only once it is whole. Resolves to the number of lines. */
export async function writePredictions(
  output: string,
  predictions: AsyncIterable<Prediction>,
  topK?: number,
): Promise<number> {
  let count = 0;
  let hasPredictingFailed = false;
  async function* pieces(): AsyncGenerator<string> {
    let piece = '';
    try {
      for await (const prediction of predictions) {
        count++;
        piece += `${predictionJson(prediction, topK)}\n`;
        if (piece.length < WRITE_CHARACTERS) continue;
        yield piece;
        piece = '';
      }
    } catch (error) {
      hasPredictingFailed = true;
      throw error;
    }
    yield piece;
  }
  try {
    await writeWhenWhole(output, pieces());
  } catch (error) {
    if (hasPredictingFailed || errorCode(error) === undefined) throw error;
    const problem = `cannot be written (${errorMessage(error)}); choose another place`;
    throw new UserError(`--output ${output}: ${problem}`, { cause: error });
  }
  return count;
}
