// Exact tests of two runs on the same rows. If neither is better, a row that they answer differently could as well have
// had their answers the other way round. Each side has one run on each set of rows, in the same order.
import { randomStream } from '../../support/random.js';
import { type Interval, Z_95 } from './metrics.js';
import { countRows, type Metric, type Outcome, scoreMistakes } from './outcomes.js';

/** Up to this many disputed rows, every way to swap them is tried. */
const MOST_ENUMERATED = 13;
const SAMPLED_SWAPS = 10_000;

/** How many rows only the first side gets right, and how many only the second. */
export function discordanceOf(ours: Outcome[], theirs: Outcome[]): [mended: number, broken: number] {
  let [mended, broken] = [0, 0];
  for (const [at, { mistakes }] of ours.entries()) {
    const wrong = new Set(mistakes.map(([row]) => row));
    const shared = theirs[at].mistakes.filter(([row]) => wrong.has(row)).length;
    mended += theirs[at].mistakes.length - shared;
    broken += mistakes.length - shared;
  }
  return [mended, broken];
}

/** The two-sided p of McNemar's exact test: that of so uneven a result from tosses of a fair coin. */
export function mcNemar(mended: number, broken: number): number {
  const tosses = mended + broken;
  // In logarithms, since the first term is too small for a double beyond 1,074 tosses.
  let logTerm = -tosses * Math.LN2;
  let tail = 0;
  for (let heads = 0; heads <= Math.min(mended, broken); heads++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((tosses - heads) / (heads + 1));
  }
  return Math.min(1, 2 * tail);
}

/** "Adjusted Wald Confidence Interval for a Difference of Binomial Proportions Based on Paired Data", Bonett and Price. */
export function pairedInterval(mended: number, broken: number, rows: number): Interval {
  const [gain, loss] = [mended, broken].map((count) => (count + 1) / (rows + 2));
  const radius = Z_95 * Math.sqrt((gain + loss - (gain - loss) ** 2) / (rows + 2));
  return [Math.max(gain - loss - radius, -1), Math.min(gain - loss + radius, 1)];
}

/** One set of rows, as a function from a choice of swaps to the difference in score. */
function swapper(
  ours: Outcome,
  theirs: Outcome,
  metric: Metric,
): { disputed: number; gap(swaps: () => boolean): number } {
  const [first, second] = [ours, theirs].map(({ mistakes }) => new Map(mistakes.map((one) => [one[0], one])));
  const isShared = (row: number): boolean => `${first.get(row)?.[2]}` === `${second.get(row)?.[2]}`;
  const shared = ours.mistakes.filter(([row]) => isShared(row));
  const pairs = [...new Set([...first.keys(), ...second.keys()])]
    .filter((row) => !isShared(row))
    .map((row) => [first.get(row), second.get(row)]);
  const sample = { rows: countRows(ours), support: ours.support };
  return {
    disputed: pairs.length,
    gap(swaps) {
      const sides = [[...shared], [...shared]];
      for (const [own, other] of pairs) {
        const side = Number(swaps());
        if (own) sides[side].push(own);
        if (other) sides[1 - side].push(other);
      }
      const [own, other] = sides.map((mistakes) => scoreMistakes(mistakes, metric, sample));
      return own - other;
    },
  };
}

/** The two-sided p of a paired permutation test. For accuracy it is McNemar's test. */
export function swappingTest(ours: Outcome[], theirs: Outcome[], metric: Metric): number {
  const sets = ours.map((run, at) => swapper(run, theirs[at], metric));
  const sizeOfGap = (swaps: () => boolean): number => Math.abs(sets.reduce((sum, set) => sum + set.gap(swaps), 0));
  const seen = sizeOfGap(() => false) - 1e-12;
  const disputed = sets.reduce((sum, set) => sum + set.disputed, 0);
  const isEnumerated = disputed <= MOST_ENUMERATED;
  const ways = isEnumerated ? 2 ** disputed : SAMPLED_SWAPS + 1;
  const random = randomStream(0, 'swaps');
  // The first way is no swap at all, which is what was seen.
  let asLarge = 1;
  for (let way = 1; way < ways; way++) {
    let bit = 0;
    if (sizeOfGap(() => (isEnumerated ? ((way >> bit++) & 1) === 1 : random() < 0.5)) >= seen) asLarge++;
  }
  return asLarge / ways;
}
