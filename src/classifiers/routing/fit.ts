// Fitting a router: the training texts say what is familiar, and held-out rows set the scale and the thresholds.
import type { Dataset } from '../../data/dataset.js';
import { dealFolds } from '../../data/few-labels.js';
import { labelsIn } from '../../data/labels.js';
import { type Row, textsOf } from '../../data/table.js';
import { range } from '../../support/arrays.js';
import { randomStream, shuffled } from '../../support/random.js';
import { fitBounds } from '../../tasks/evaluation/error-bound.js';
import { mostProbable } from '../../tasks/single-label.js';
import type { Task } from '../../tasks/task.js';
import type { Classifier, Outputs } from '../classifier.js';
import { withFairThresholds } from '../fair-thresholds.js';
import { outputsOf, type Scoring, verdictsOf } from '../scoring.js';
import { fitGaussian } from './mahalanobis.js';
import { fitPromises, type Promises } from './promises.js';
import { fitRarity } from './rarity.js';
import {
  distancesFrom,
  isUnfamiliar,
  measureOf,
  type Reference,
  Router,
  type RoutingState,
  type Scale,
  signsOf,
  weightedSum,
} from './router.js';

const TEXTS_FOR_RARITY = 10_000;
/** Each costs a pass of the model. */
const [FEWEST_VECTORS, VECTORS_PER_CLASS, MOST_VECTORS] = [512, 16, 2048];
const FOLDS = 5;

/** Rows that neither the model nor the reference has learnt from. */
export interface HeldOut {
  rows: Row[];
  probabilities: Float32Array[];
  distances: number[][];
}

/** `ask` gives the vectors of a sample, if the model has any. */
async function referenceOf(
  texts: string[],
  { labels }: Task,
  seed: number,
  ask?: (texts: string[]) => Promise<Outputs>,
): Promise<Reference> {
  const sample = shuffled(texts, randomStream(seed, 'familiar texts')).slice(0, TEXTS_FOR_RARITY);
  const table = fitRarity(sample);
  const count = Math.min(Math.max(FEWEST_VECTORS, VECTORS_PER_CLASS * labels.length), MOST_VECTORS);
  const { vectors, probabilities = [] } = (await ask?.(sample.slice(0, count))) ?? {};
  // The model's own guesses are the classes, which suits every task and texts with no labels.
  const gaussian = vectors && (await fitGaussian(vectors, probabilities.map(mostProbable)));
  return { rarity: { shape: [table.length], data: table }, ...gaussian };
}

export function fitReference(classifier: Classifier, texts: string[], seed: number): Promise<Reference> {
  const withVectors = classifier.withVectors?.bind(classifier);
  return referenceOf(texts, classifier.task, seed, withVectors && ((own) => withVectors(own, { cache: true })));
}

/** Each training row's distances, from a reference that was fitted without its fold. */
export async function distancesByFolds(classifier: Classifier, rows: Row[], seed: number): Promise<number[][]> {
  const texts = textsOf(rows);
  const { vectors, probabilities } = await outputsOf(classifier, texts, { cache: true, withVectors: true });
  const places = new Map(texts.map((text, at) => [text, at]));
  const recall = async (own: string[]): Promise<Outputs> => {
    const pick = (all: Float32Array[]): Float32Array[] => own.map((text) => all[places.get(text) as number]);
    return { vectors: vectors && pick(vectors), probabilities: pick(probabilities) };
  };
  const folds = dealFolds(rows, FOLDS, seed);
  const distances: number[][] = [];
  for (const fold of folds) {
    const others = folds.flatMap((other) => (other === fold ? [] : other.map((row) => texts[row])));
    const distancesOf = distancesFrom(await referenceOf(others, classifier.task, seed, recall));
    for (const row of fold) distances[row] = distancesOf(texts[row], vectors?.[row]);
  }
  return distances;
}

function fitScale(signs: number[][]): Scale {
  const mean = (values: number[]): number => values.reduce((a, b) => a + b) / values.length;
  const weights = signs[0].map((_, at) => {
    const centre = mean(signs.map((own) => own[at]));
    return 1 / (Math.sqrt(mean(signs.map((own) => (own[at] - centre) ** 2))) || 1);
  });
  const sums = Float64Array.from(signs, (own) => weightedSum(own, weights)).sort();
  // A new text falls under the kth of n sums with a chance of k / (n + 1).
  const percentiles = range(101).map((percent) => {
    const place = Math.min(Math.max((percent * (sums.length + 1)) / 100 - 1, 0), sums.length - 1);
    const [low, high] = [sums[Math.floor(place)], sums[Math.ceil(place)]];
    return low + (place % 1) * (high - low);
  });
  return { weights, percentiles };
}

/** The bound is tested on the familiar rows alone, as only those are answered. No label has a part in which they are. */
export function calibrate(
  task: Task,
  { rows, probabilities, distances }: HeldOut,
  { source, significance }: Pick<Promises, 'source' | 'significance'>,
): RoutingState {
  const verdicts = verdictsOf(task, probabilities, rows);
  const scale = fitScale(verdicts.map(({ confidence }, at) => signsOf(confidence, distances[at])));
  const familiar = verdicts.filter(({ confidence }, at) => !isUnfamiliar(measureOf(confidence, distances[at], scale)));
  const counts = new Map<string, number>();
  for (const label of probabilities.flatMap((own) => labelsIn(task.labelled(own)))) {
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  return {
    ...fitPromises(source === 'unlabelled' ? [] : familiar, { source, rows: rows.length, significance }),
    unfilteredBounds: fitBounds(source === 'unlabelled' ? [] : verdicts, significance),
    ...scale,
    labelShares: task.labels.map((label) => (counts.get(label) ?? 0) / rows.length),
  };
}

/** A multi-label model's thresholds were fitted to its dev rows, and must not flatter them. */
export function fairOnDev(task: Task, { rows, probabilities }: Scoring): Float32Array[] {
  if (!task.state.thresholds) return probabilities;
  const folds = range(FOLDS).map((fold) => range(rows.length).filter((row) => row % FOLDS === fold));
  return withFairThresholds(task, probabilities, task.targets(rows), folds);
}

/** `dev` is the scoring of the dev rows, with vectors, or of the folds. Undefined if nothing can be held out. */
export async function fitRouter(
  classifier: Classifier,
  { train, unlabelled = [] }: Dataset,
  dev: Scoring | undefined,
  { seed, significance }: { seed: number; significance: number },
): Promise<Router | undefined> {
  const { task } = classifier;
  if (dev && !dev.scores.isCrossValidated) {
    const reference = await fitReference(classifier, train.length > 0 ? textsOf(train) : unlabelled, seed);
    const distancesOf = distancesFrom(reference);
    const distances = dev.rows.map(({ text }, at) => distancesOf(text, dev.vectors?.[at]));
    const heldOut = { rows: dev.rows, probabilities: fairOnDev(task, dev), distances };
    return new Router(calibrate(task, heldOut, { source: 'dev', significance }), reference);
  }
  const sample = shuffled(train.length > 0 ? [] : unlabelled, randomStream(seed, 'held-out texts'));
  const rows = dev?.rows ?? sample.slice(0, FEWEST_VECTORS).map((text) => ({ text, label: '' }));
  const distances = rows.length > 0 ? await distancesByFolds(classifier, rows, seed) : [];
  if (distances.length === 0) return undefined;
  const probabilities = dev?.probabilities ?? (await classifier.probabilities(textsOf(rows), { cache: true }));
  const source = dev ? 'folds' : 'unlabelled';
  const state = calibrate(task, { rows, probabilities, distances }, { source, significance });
  return new Router(state, await fitReference(classifier, textsOf(rows), seed));
}
