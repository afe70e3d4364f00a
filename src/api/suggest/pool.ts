// The rows of a file that could be suggested, and a sample of them where they are too many to encode.
import { groupCopies } from '../../data/copies.js';
import type { Input, InputRow } from '../../data/input.js';
import type { KnownTexts } from '../../data/known-texts.js';
import { isEmpty } from '../../data/pairs.js';
import { wholeKeyOf } from '../../data/text-keys.js';

export interface Candidate extends InputRow {
  /** From 1, below the header. */
  row: number;
}

export interface Pool {
  candidates: Candidate[];
  /** The file had more new texts than were kept. */
  isSample: boolean;
}

/**
 * The `most` new texts with the smallest hashes, in that order. Copies share a hash. The sample does not depend on the
 * order of the rows, and the next round has nearly the same one, which is then in the feature cache.
 */
export async function samplePool(input: Input, known: KnownTexts, most: number): Promise<Pool> {
  let kept = new Map<number, Candidate>();
  let [ceiling, row] = [Number.POSITIVE_INFINITY, 0];
  function prune(): void {
    const sorted = [...kept].sort(([a], [b]) => a - b);
    ceiling = sorted[most]?.[0] ?? ceiling;
    kept = new Map(sorted.slice(0, most));
  }
  for await (const rows of input.batches()) {
    for (const { text, values } of rows) {
      row++;
      const key = wholeKeyOf(text);
      if (key >= ceiling || isEmpty(text) || kept.has(key) || known.match(text)) continue;
      if (kept.set(key, { text, values, row }).size > 2 * most) prune();
    }
  }
  prune();
  // The file's own boilerplate is known only now, and may hide more copies.
  const sample = [...kept.values()];
  const { isNew } = known.sift(sample.map(({ text }) => ({ text, label: '' })));
  return { candidates: sample.filter((_, at) => isNew[at]), isSample: Number.isFinite(ceiling) };
}

/** One of each group of near copies, and none of a group with one of the `labelled` texts. Hashes miss retyped ones. */
export function withoutCopies(candidates: Candidate[], labelled: string[]): Candidate[] {
  const texts = [...candidates.map(({ text }) => text), ...labelled];
  const copies = groupCopies(texts, Array(texts.length).fill(''));
  const taken = new Set(copies.slice(candidates.length).map(({ group }) => group));
  return candidates.filter(
    (_, at) => copies[at].isOriginal && !taken.has(copies[at].group) && taken.add(copies[at].group),
  );
}
