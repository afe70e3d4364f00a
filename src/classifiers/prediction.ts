import { fieldsOf, type TextFields, trimParts } from '../data/pairs.js';
import { UserError } from '../support/errors.js';
import { backOff } from '../tasks/hierarchy.js';
import type { Answer, Task } from '../tasks/task.js';
import type { Classifier } from './classifier.js';

export interface Prediction extends TextFields, Answer {
  probabilities: Record<string, number>;
}

export interface PredictOptions {
  /** From 0 to 1. Where no label is this probable, `label` is null. Less probable ones leave `labels`. */
  threshold?: number;
}

export function toPrediction(text: string, task: Task, row: Float32Array): Prediction {
  const probabilities = Object.fromEntries(task.labels.map((label, index) => [label, row[index]]));
  return { ...fieldsOf(text), ...task.decide(row), probabilities };
}

export function checkThreshold(threshold: number | undefined): void {
  if (threshold === undefined || (typeof threshold === 'number' && threshold >= 0 && threshold <= 1)) return;
  throw new UserError(`threshold cannot be ${threshold}; use a number from 0 to 1, such as 0.8`);
}

export function abstainUnder(threshold: number | undefined, prediction: Prediction): Prediction {
  if (!threshold) return prediction;
  if (prediction.levels) return { ...prediction, ...backOff(prediction, threshold) };
  const { label, labels, probabilities } = prediction;
  const isSure = (one: string | null): boolean => one !== null && probabilities[one] >= threshold;
  return { ...prediction, label: isSure(label) ? label : null, ...(labels && { labels: labels.filter(isSure) }) };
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

/** `texts` are as `innerTextOf` gives them. */
export async function predictTexts(classifier: Classifier, texts: string[]): Promise<Prediction[]> {
  // Training rows are trimmed as they are read.
  const rows = await classifier.probabilities(texts.map(trimParts), { cache: false });
  return texts.map((text, index) => toPrediction(text, classifier.task, rows[index]));
}
