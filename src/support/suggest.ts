import { distance } from 'fastest-levenshtein';

/** Whether two neighbouring letters have changed places: one slip, which Levenshtein's distance counts as two. */
function isSwap(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return at + 1 < a.length && a.slice(0, at) + a[at + 1] + a[at] + a.slice(at + 2) === b;
}

/** The end of a message about an unknown name: the likely meaning if one is near, else the choices. */
export function suggest(name: string, choices: readonly string[]): string {
  if (choices.length === 0) return 'there is nothing to choose from';
  const typed = name.toLowerCase();
  const nearest = choices
    .map((choice) => {
      const folded = choice.toLowerCase();
      return { choice, slips: isSwap(typed, folded) ? 1 : distance(typed, folded) };
    })
    .reduce((best, next) => (next.slips < best.slips ? next : best));
  // One letter of three is another word: "gpu" does not mean "cpu".
  const isShortWord = /^[a-z]{1,3}$/i.test(nearest.choice) && !isSwap(typed, nearest.choice.toLowerCase());
  const isNear = nearest.slips <= (isShortWord ? 0 : Math.max(1, Math.floor(nearest.choice.length / 3)));
  return isNear ? `did you mean "${nearest.choice}"?` : `choose from ${choices.join(', ')}`;
}
