import { listSome } from '../data/list-some.js';
import { UserError } from '../support/errors.js';

/** Whether these are the labels that transformers makes up for a model that was given none. */
export function areUnnamed(labels: string[]): boolean {
  return labels.every((label, index) => label === `LABEL_${index}`);
}

/** Refuses to compare a model's unnamed classes with labels that are named. */
export function checkLabelsNamed(labels: string[], given: string[]): void {
  if (!areUnnamed(labels) || given.some((label) => labels.includes(label))) return;
  throw new UserError(
    `The model's classes have no names, only ${listSome(labels)}, and the data has ${listSome(given)}. Say which is ` +
      `which with id2label in the model's config.json, as in "id2label": {"0": "NAME", "1": "NAME"}.`,
  );
}
