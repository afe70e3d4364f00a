// The n-grams of a pair. Those of the joined text cannot tell whether the two texts match, so each is marked with where
// it stands, and further terms say how much of each text the other has too.

const MARKS = { both: '=', alone: ['<', '>'] };
/** A share is counted in this many steps, and gives one term for each step: whether it is reached or not. */
const STEPS = 20;

/** `sides` has the n-grams of each text, each as often as it occurs. */
export function pairNgrams(sides: string[][]): string[] {
  const distinct = sides.map((ngrams) => new Set(ngrams));
  return sides.flatMap((ngrams, side) => {
    const isShared = (ngram: string): boolean => distinct[1 - side].has(ngram);
    const shared = ngrams.filter(isShared).length;
    const steps = Array.from({ length: STEPS }, (_, step) => {
      const isReached = shared * STEPS > step * ngrams.length;
      return `${side + 1}${isReached ? '+' : '-'}${step}`;
    });
    return ngrams.map((ngram) => (isShared(ngram) ? MARKS.both : MARKS.alone[side]) + ngram).concat(steps);
  });
}

/** The same in words, for an export. */
export const PAIR_NGRAMS_STEP =
  `List the n-grams of each of the two texts in that way. Put "${MARKS.both}" before each that the other text has too, ` +
  `and before the rest "${MARKS.alone[0]}" in the first text and "${MARKS.alone[1]}" in the second. For text t (1 or 2), ` +
  `with n listed n-grams of which s have "${MARKS.both}", and each k from 0 to ${STEPS - 1}, add the n-gram "t+k" if ` +
  `${STEPS} × s > k × n, and else "t-k", as in "2+0".`;
