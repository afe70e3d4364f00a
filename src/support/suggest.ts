import { closest, distance } from 'fastest-levenshtein';

/** The end of a message about an unknown name: the likely meaning if one is near, else the choices. */
export function suggest(name: string, choices: readonly string[]): string {
  if (choices.length === 0) return 'there is nothing to choose from';
  const folded = choices.map((choice) => choice.toLowerCase());
  const nearest = closest(name.toLowerCase(), folded);
  const isNear = distance(name.toLowerCase(), nearest) <= Math.max(1, Math.floor(nearest.length / 3));
  return isNear ? `did you mean "${choices[folded.indexOf(nearest)]}"?` : `choose from ${choices.join(', ')}`;
}
