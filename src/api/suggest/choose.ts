// Of the rows with the smallest margins, the hardest of each cluster.

import { groupLookalikes } from '../../data/copies.js';
import { range } from '../../support/arrays.js';
import { dot, unit } from '../../support/dense.js';
import { randomStream, shuffled } from '../../support/random.js';
import type { Task } from '../../tasks/task.js';
import { logit } from '../../tasks/thresholds.js';

/** The shortlist has this many rows for each that is chosen. */
const SHORTLIST_RATIO = 3;
const K_MEANS_STEPS = 5;
/** The work of k-means grows with the square of this, so more rows are chosen from several shares of the shortlist. */
const MOST_CLUSTERS = 100;

/** How near the model is to another answer: the gap between its first two classes, or to the nearest threshold in logits. */
export function marginOf({ thresholds }: Task, probabilities: Float32Array): number {
  if (thresholds) {
    const gapAt = (label: number): number => Math.abs(logit(probabilities[label]) - logit(thresholds[label]));
    return thresholds.reduce((least, _, label) => Math.min(least, gapAt(label)), Number.POSITIVE_INFINITY);
  }
  const [second, first] = probabilities.toSorted().subarray(-2);
  return first - second;
}

function sumOf(vectors: Float32Array[], width: number): Float32Array {
  const sum = new Float32Array(width);
  for (const vector of vectors) for (let at = 0; at < width; at++) sum[at] += vector[at];
  return sum;
}

/** Each vector's cluster, by k-means on their directions from the mean. A cluster may end up empty. */
function cluster(given: Float32Array[], count: number): number[] {
  const width = given[0].length;
  const sum = sumOf(given, width);
  const vectors = given.map((vector) => unit(vector.map((value, at) => value - sum[at] / given.length)));
  let centres = shuffled(vectors, randomStream(0, 'clusters')).slice(0, count);
  for (let step = 1; ; step++) {
    const clusters = vectors.map((vector) => {
      const cosines = centres.map((centre) => dot(vector, centre));
      return cosines.indexOf(Math.max(...cosines));
    });
    if (step === K_MEANS_STEPS) return clusters;
    const membersOf = (own: number): Float32Array[] => vectors.filter((_, at) => clusters[at] === own);
    centres = centres.map((_, own) => unit(sumOf(membersOf(own), width)));
  }
}

/** The first item of each group, and then the others, both in their order. */
function byFirsts<Item>(items: Item[], groups: number[]): [firsts: Item[], others: Item[]] {
  const seen = new Set<number>();
  const parts: [Item[], Item[]] = [[], []];
  for (const [at, item] of items.entries()) {
    parts[seen.has(groups[at]) ? 1 : 0].push(item);
    seen.add(groups[at]);
  }
  return parts;
}

/** Up to `count` of the rows, the hardest first. A model with no hidden layer gives no `vectorsOf`, and so no clusters. */
export async function chooseRows<Row extends { text: string; margin: number }>(
  rows: Row[],
  count: number,
  vectorsOf?: (texts: string[]) => Promise<Float32Array[]>,
): Promise<Row[]> {
  const hardestFirst = (some: Row[]): Row[] => some.toSorted((a, b) => a.margin - b.margin);
  const ranked = hardestFirst(rows);
  const [unlike, lookalikes] = byFirsts(ranked, groupLookalikes(ranked.map(({ text }) => text)));
  if (!vectorsOf || unlike.length <= count) return hardestFirst([...unlike, ...lookalikes].slice(0, count));

  const shortlist = unlike.slice(0, SHORTLIST_RATIO * count);
  const vectors = await vectorsOf(shortlist.map(({ text }) => text));
  const shares = Math.ceil(count / MOST_CLUSTERS);
  const chosen = range(shares).flatMap((share) => {
    const dealt = <Item>(items: Item[]): Item[] => items.filter((_, at) => at % shares === share);
    const wanted = dealt(range(count)).length;
    return byFirsts(dealt(shortlist), cluster(dealt(vectors), wanted))
      .flat()
      .slice(0, wanted) as Row[];
  });
  return hardestFirst(chosen);
}
