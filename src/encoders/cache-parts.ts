// A large encoding pass is cut by the texts' keys, which are hashes. A writer locks its range of the folder's lock
// file, so writers of different ranges work at once, and no two encode the same text.

/** The keys whose first two bytes, as a number, are at least `from` and under `to`. */
export interface KeyRange {
  from: number;
  to: number;
}

export const ALL_KEYS: KeyRange = { from: 0, to: 0x10000 };

/** Minutes of work for BERT on one core, beside which loading it is little. */
const TOKENS_IN_PART = 100_000;
const MOST_PARTS = 256;

export function holds({ from, to }: KeyRange, key: string): boolean {
  const place = Number.parseInt(key.slice(0, 4), 16);
  return from <= place && place < to;
}

/** The ranges for a pass of so many tokens, cached or not: a pass that is run again is cut in the same way. */
export function rangesFor(tokens: number): KeyRange[] {
  const count = Math.min(Math.ceil(tokens / TOKENS_IN_PART), MOST_PARTS);
  const edge = (part: number): number => Math.floor((part * ALL_KEYS.to) / count);
  return Array.from({ length: count }, (_, part) => ({ from: edge(part), to: edge(part + 1) }));
}
