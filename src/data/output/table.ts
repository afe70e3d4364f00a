import type { Value } from '../formats/sheet.js';

export type OutputRow = (Value | undefined)[];

/** A table to write, a few rows at a time. The first row is the header. */
export type OutputRows = AsyncIterable<OutputRow[]>;

/** A probability has about 7 digits; more would be noise. */
export function probabilityCell(probability: number): Value {
  const shown = probability.toFixed(6);
  return { shown, json: shown, number: Number(shown) };
}
