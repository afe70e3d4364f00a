// Which words of a text are kept. It depends on no other text, so any thread can do it.
import { isPair, joinParts, offsetAfter, partsOf } from '../data/pairs.js';
import { type Cut, endsOf } from './cut.js';
import { loadBatchSegmenter } from './segmenter.js';
import type { TextPipelineSettings } from './settings.js';
import { WordMap } from './word-map.js';
import { type AnalysedText, hasChinese, isPunctuation, termOf, type Word } from './words.js';

export interface SelectionRules extends Pick<TextPipelineSettings, 'segmenter' | 'text'> {
  cut: Cut | undefined;
  stopWords: ReadonlySet<string>;
  /** With `text.keywords`: the only terms that are kept. */
  keywords?: ReadonlySet<string>;
}

/** Gives each text with its kept words, all of weight 1. */
export type Selector = (texts: string[]) => AnalysedText[];

const ACRONYM = /^[A-ZＡ-Ｚ]{2,}$/;
/** Posts are often written in capitals, so there most such words are no acronyms. */
const ENGLISH_ACRONYM = /^(IT|US|WHO)$/;

function membershipOf(terms: ReadonlySet<string>): (term: string) => boolean {
  const members = new WordMap();
  for (const term of terms) members.add(term, 1);
  return (term) => members.get(term) !== undefined;
}

/** Tells whether the rules keep a word. */
export function wordFilter({ text, keywords, stopWords }: SelectionRules): (word: Word) => boolean {
  const isKeyword = keywords && membershipOf(keywords);
  const isStopWord = membershipOf(stopWords);
  // The built-in lists hold `it`, `us` and `who`, and do not mean IT, US and WHO.
  const acronym = text.stopWords === 'english' ? ENGLISH_ACRONYM : ACRONYM;
  return ({ text: word }) => {
    if (text.dropPunctuation && isPunctuation(word)) return false;
    const term = termOf(word);
    if (isKeyword && !isKeyword(term)) return false;
    return !isStopWord(term) || (!Array.isArray(text.stopWords) && acronym.test(word));
  };
}

/** A text of just these words. Two that stood apart get a space, unless a Chinese word keeps them from fusing. */
function joinWords(kept: readonly Word[]): AnalysedText {
  let text = '';
  const words = kept.map((word, index) => {
    const last: Word | undefined = kept[index - 1];
    if (last && last.end < word.start && !hasChinese(last.text.slice(-1) + word.text[0])) text += ' ';
    const start = text.length;
    text += word.text;
    return { ...word, start, end: text.length };
  });
  return { text, words };
}

/** One text of the two of a pair, or of one alone. */
function joinSides([first, second]: AnalysedText[]): AnalysedText {
  if (!second) return first;
  const offset = offsetAfter(first.text);
  const later = second.words.map((word) => ({ ...word, start: word.start + offset, end: word.end + offset }));
  return { text: joinParts([first.text, second.text]), words: first.words.concat(later) };
}

/** The rules apply to each text of a pair by itself. */
export async function loadSelector(rules: SelectionRules): Promise<Selector> {
  const { hmm, maxCharacters, dropStopWords } = rules.text;
  const segment = await loadBatchSegmenter(rules.segmenter, hmm);
  const isKept = wordFilter(rules);
  const select: Selector = (given) => {
    const texts = rules.cut === 'head-tail' ? given.map((text) => endsOf(text, maxCharacters)) : given;
    return segment(texts.map((text) => text.slice(0, maxCharacters))).map((all, index) => {
      const text = texts[index];
      const kept = all.filter(isKept);
      if (kept.length === 0 || kept.length === all.length) return { text, words: all };
      return dropStopWords === 'before' ? joinWords(kept) : { text, words: kept };
    });
  };
  return (given) => (given.some(isPair) ? given.map((text) => joinSides(select(partsOf(text)))) : select(given));
}
