import { fieldsOf, type TextFields, trimParts } from '../data/pairs.js';
import { UserError } from '../support/errors.js';
import { backOff } from '../tasks/hierarchy.js';
import type { Answer, Task } from '../tasks/task.js';
import type { Classifier } from './classifier.js';
import type { Drift } from './routing/drift.js';
import { isUnfamiliar, type Measure, type Router } from './routing/router.js';
import { outputsOf } from './scoring.js';

/** It has a `Measure` only with `maxError`. */
export interface Prediction extends TextFields, Answer, Partial<Measure> {
  probabilities: Record<string, number>;
  /** Only on abstaining: the model is not sure enough, or the text is unlike those that it was trained on. */
  reason?: 'uncertain' | 'unfamiliar';
}

export interface PredictOptions {
  /** From 0 to 1. Where no label is this probable, `label` is null. Less probable ones leave `labels`. */
  threshold?: number;
  /** Between 0 and 1. It abstains so that at most this share of the answers is wrong, and on unfamiliar texts. */
  maxError?: number;
}

/** When to abstain. `minConfidence` is what a `maxError` comes to. */
export interface Abstention {
  threshold?: number;
  minConfidence?: number;
}

export function toPrediction(text: string, task: Task, row: Float32Array): Prediction {
  const probabilities = Object.fromEntries(task.labels.map((label, index) => [label, row[index]]));
  return { ...fieldsOf(text), ...task.decide(row), probabilities };
}

export function checkThreshold(threshold: number | undefined): void {
  if (threshold === undefined || (typeof threshold === 'number' && threshold >= 0 && threshold <= 1)) return;
  throw new UserError(`threshold cannot be ${threshold}; use a number from 0 to 1, such as 0.8`);
}

function answerUnder(threshold: number, prediction: Prediction): Answer {
  if (prediction.levels) return backOff(prediction, threshold);
  const { label, labels, probabilities } = prediction;
  const isSure = (one: string | null): boolean => one !== null && probabilities[one] >= threshold;
  return { label: isSure(label) ? label : null, ...(labels && { labels: labels.filter(isSure) }) };
}

function reasonFor(measure: Measure, minConfidence: number): Prediction['reason'] {
  if (isUnfamiliar(measure)) return 'unfamiliar';
  return measure.confidence >= minConfidence ? undefined : 'uncertain';
}

/**
 * With `minConfidence`, the prediction must have its `Measure`, and is given whole or not at all, since the bound is on
 * whole answers. Wherever it might have abstained, it has the key `reason`, so that all of a file's rows have the same.
 */
export function abstain(prediction: Prediction, { threshold, minConfidence }: Abstention): Prediction {
  if (minConfidence !== undefined) {
    const reason = reasonFor(prediction as Measure, Math.max(minConfidence, threshold ?? 0));
    return { ...prediction, ...(reason && answerUnder(Number.POSITIVE_INFINITY, prediction)), reason };
  }
  if (!threshold) return prediction;
  const answer = answerUnder(threshold, prediction);
  // A multi-label model that finds no label has answered.
  const reason = answer.label === null && prediction.label !== null ? 'uncertain' : undefined;
  return { ...prediction, ...answer, reason };
}

/** Of one of the answer's labels, which in a hierarchy may be a node above the classes. */
export function probabilityOf({ levels, probabilities }: Prediction, label: string): number {
  return (
    levels?.map((own) => own[own.length - 1]).find((node) => node.label === label)?.probability ?? probabilities[label]
  );
}

/** The likeliest classes with their probabilities. The predicted ones come first, even in a tie. */
export function likeliest({ label, labels, probabilities }: Prediction, count: number): [string, number][] {
  if (count === 1 && label !== null && Object.hasOwn(probabilities, label)) return [[label, probabilities[label]]];
  const chosen = new Set(labels ?? [label]);
  return Object.entries(probabilities)
    .sort(([a, p], [b, q]) => Number(chosen.has(b)) - Number(chosen.has(a)) || q - p)
    .slice(0, count);
}

/** `texts` are as `innerTextOf` gives them. With a `router`, each prediction has its `Measure`. `drift` counts them. */
export async function predictTexts(
  classifier: Classifier,
  texts: string[],
  { router, drift }: { router?: Router; drift?: Drift } = {},
): Promise<Prediction[]> {
  // Training rows are trimmed as they are read.
  const [{ task }, trimmed] = [classifier, texts.map(trimParts)];
  const { probabilities, vectors } = await outputsOf(classifier, trimmed, {
    cache: false,
    withVectors: !!(router ?? drift),
  });
  return probabilities.map((row, at) => {
    const prediction = toPrediction(texts[at], task, row);
    const measure = (router ?? drift?.router)?.measure(trimmed[at], task.confidence(row), vectors?.[at]);
    if (measure) drift?.add(trimmed[at], row, measure);
    return router ? Object.assign(prediction, measure) : prediction;
  });
}
