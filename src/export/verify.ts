// An export that disagrees with its run is our bug, and is not published.

import type { Classifier } from '../classifiers/classifier.js';
import { shownText } from '../data/pairs.js';
import type { Rows } from '../engine/onnx/builder.js';
import type { OnnxDescription } from './description.js';
import { openOnnx } from './run.js';
import { sampleTexts } from './samples.js';

export interface Samples {
  texts: string[];
  /** The ONNX file's, for each text. */
  inputs: Rows[];
  /** The run's probabilities. */
  expected: Float32Array[];
  /** For the folder as a checkpoint. The same weights and code on the same engine give the same bits. */
  copyTolerance: number;
}

/** Gives the largest difference. */
function compare(what: string, { texts, expected }: Samples, rows: Float32Array[], tolerance: number): number {
  const differences = expected.map((row, text) =>
    row.reduce((largest, wanted, label) => Math.max(largest, Math.abs(wanted - rows[text][label])), 0),
  );
  const wrong = differences.findIndex((difference) => !(difference <= tolerance));
  if (wrong < 0) return Math.max(...differences);
  throw new Error(
    `${what} differs from the run by ${differences[wrong]} on the text ${JSON.stringify(shownText(texts[wrong]))}, where ` +
      `${tolerance} is allowed. Nothing was exported.`,
  );
}

export function checkCopy(samples: Samples, copy: Float32Array[]): void {
  compare('The exported folder', samples, copy, samples.copyTolerance);
}

/** Runs the samples in one batch, and each alone. Gives the largest difference from the run. */
export async function checkOnnx(
  folder: string,
  onnx: OnnxDescription,
  samples: Samples,
  threads: number,
): Promise<number> {
  const runner = await openOnnx(folder, onnx, threads);
  try {
    const alone: Float32Array[] = [];
    for (const rows of samples.inputs) alone.push(...(await runner.run([rows])));
    const together = await runner.run(samples.inputs);
    return Math.max(...[alone, together].map((rows) => compare(onnx.file, samples, rows, onnx.tolerance)));
  } finally {
    await runner.dispose();
  }
}

/** Between two models, on the samples. One is in memory at a time. */
export async function largestDifference(
  loaders: (() => Promise<Classifier>)[],
  isPairs: boolean | undefined,
): Promise<number> {
  const texts = sampleTexts([], isPairs);
  const answers: number[][] = [];
  for (const load of loaders) {
    const classifier = await load();
    try {
      answers.push((await classifier.probabilities(texts, { cache: false })).flatMap((row) => [...row]));
    } finally {
      await classifier.dispose();
    }
  }
  return answers[0].reduce((most, value, at) => Math.max(most, Math.abs(value - answers[1][at])), 0);
}
