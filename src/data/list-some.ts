import { shownText } from './pairs.js';

/** The first few labels or texts, for a message. */
export function listSome(values: string[]): string {
  const shown = values
    .slice(0, 5)
    .map(shownText)
    .map((value) => JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value));
  return shown.join(', ') + (values.length > shown.length ? ` and ${values.length - shown.length} more` : '');
}
