import type { Span } from './spans.js';
import type { Word } from './words.js';

/** One position of the network's input. Its vector is the mean of these tokens' vectors, times `weight`. */
export interface Unit {
  firstToken: number;
  tokenCount: number;
  weight: number;
}

/**
 * Matches words to the tokens that overlap them. Both come in text order. Neighbouring tokens may share a character
 * (`㈱` is three), and a token may reach over several words. Tokens with empty spans belong to no unit.
 */
export function alignUnits(words: Word[], tokens: readonly Span[], unit: 'word' | 'token'): Unit[] {
  const units: Unit[] = [];
  let firstWord = 0; // the first that this token or a later one can overlap
  let latestWord = -1; // the word of the last unit
  for (const [token, { start, end }] of tokens.entries()) {
    if (start === end) continue;
    while (firstWord < words.length && words[firstWord].end <= start) firstWord += 1;
    let pastWord = firstWord;
    while (pastWord < words.length && words[pastWord].start < end) pastWord += 1;
    if (pastWord === firstWord) continue;

    if (unit === 'token') {
      let sum = 0;
      for (let word = firstWord; word < pastWord; word++) sum += words[word].weight;
      units.push({ firstToken: token, tokenCount: 1, weight: sum / (pastWord - firstWord) });
      continue;
    }
    for (let word = firstWord; word < pastWord; word++) {
      if (word > latestWord) {
        units.push({ firstToken: token, tokenCount: 1, weight: words[word].weight });
        latestWord = word;
      } else {
        const begun = units[units.length - 1 - (latestWord - word)];
        begun.tokenCount = token + 1 - begun.firstToken;
      }
    }
  }
  return units;
}
