// The teacher's opinion of a word alone tells the student which part of a text earned its class.

import { isPair } from '../../data/pairs.js';
import { pause } from '../../features/features.js';
import { loadSegmenter } from '../../text/segmenter.js';
import type { TextPipelineSettings } from '../../text/settings.js';

/** Each costs the teacher a quarter of a title. */
const MAX_WORDS = 100_000;
const CHARACTERS_BETWEEN_PAUSES = 50_000;
/** Single characters and bare numbers say little. */
const TELLING = /^(?=.*\p{L}).{2,20}$/u;

/** The words that `texts` have twice or more, commonest first. None is itself one of `texts` or `heldOut`. */
export async function wordsToAsk(
  texts: string[],
  heldOut: string[],
  { segmenter, text: { maxCharacters } }: Pick<TextPipelineSettings, 'segmenter' | 'text'>,
  signal?: AbortSignal,
): Promise<string[]> {
  // A teacher of pairs has no opinion of one word.
  if (texts.some(isPair)) return [];
  // With the HMM, as names that the dictionary lacks would otherwise fall into characters.
  const segment = await loadSegmenter(segmenter, true);
  const counts = new Map<string, number>();
  let sincePause = 0;
  for (const text of texts) {
    for (const word of segment(text.slice(0, maxCharacters))) counts.set(word.text, (counts.get(word.text) ?? 0) + 1);
    sincePause += text.length;
    if (sincePause < CHARACTERS_BETWEEN_PAUSES) continue;
    sincePause = 0;
    await pause(signal);
  }
  for (const text of [...texts, ...heldOut]) counts.delete(text);
  return [...counts]
    .filter(([word, count]) => count > 1 && TELLING.test(word))
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_WORDS)
    .map(([word]) => word);
}
