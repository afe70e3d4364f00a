import type { Row } from '../data/table.js';
import { type Scores, score } from '../evaluation/metrics.js';
import type { Classifier } from '../inference/classifier.js';
import { mostProbable } from '../inference/prediction.js';

/** Every row's label must be one of the classifier's. */
export async function scoreRows(
  classifier: Classifier,
  rows: Row[],
): Promise<{ scores: Scores; probabilities: Float32Array[] }> {
  const texts = rows.map(({ text }) => text);
  const probabilities = await classifier.probabilities(texts, { cache: true });
  const indexOf = new Map(classifier.labels.map((label, index) => [label, index]));
  const truth = rows.map(({ label }) => indexOf.get(label) as number);
  return { scores: score(classifier.labels, truth, probabilities.map(mostProbable)), probabilities };
}
