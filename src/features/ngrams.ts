import { isPair, partsOf } from '../data/pairs.js';
import type { Reporter } from '../support/reporter.js';
import { loadSegmenter } from '../text/segmenter.js';
import type { TextPipelineSettings } from '../text/settings.js';
import { termOf } from '../text/words.js';
import { pairNgrams } from './pair-ngrams.js';
import { type FeatureChoice, longestNgram } from './settings.js';

export interface NgramSettings extends Pick<TextPipelineSettings, 'segmenter' | 'isPairs'> {
  text: Pick<TextPipelineSettings['text'], 'maxCharacters'>;
  model: FeatureChoice;
}

/** Lists a text's n-grams, each as often as it occurs. */
export type Analyser = (text: string) => string[];

/** No word holds one. */
const WORD_SEPARATOR = '\t';

function charactersOf(text: string): string[] {
  return [...text.toLowerCase().replace(/\s\s+/g, ' ')];
}

async function loadWordSplitter(segmenter: NgramSettings['segmenter']): Promise<(text: string) => string[]> {
  // With the HMM, as names that the dictionary lacks would otherwise fall into characters.
  const segment = await loadSegmenter(segmenter, true);
  return (text) => segment(text).map((word) => termOf(word.text));
}

export async function loadAnalyser({ segmenter, text: { maxCharacters }, model }: NgramSettings): Promise<Analyser> {
  const [unitsOf, separator] =
    model.unit === 'word' ? [await loadWordSplitter(segmenter), WORD_SEPARATOR] : [charactersOf, ''];
  const longest = longestNgram(model, segmenter);
  // jieba gives each space as a word. In longer n-grams it would only stand between two English words.
  const countsSpaces = segmenter !== 'english' && model.unit === 'word' && model.minNgram === 1;
  const ngramsOf: Analyser = (text) => {
    const read = text.slice(0, maxCharacters);
    const units = unitsOf(read);
    const ngrams: string[] = countsSpaces ? [...(read.match(/\s/g) ?? [])] : [];
    for (let first = 0; first < units.length; first++) {
      let ngram = '';
      for (let length = 1; length <= longest && first + length <= units.length; length++) {
        ngram = length === 1 ? units[first] : ngram + separator + units[first + length - 1];
        if (length >= model.minNgram) ngrams.push(ngram);
      }
    }
    return ngrams;
  };
  return (text) => (isPair(text) ? pairNgrams(partsOf(text).map(ngramsOf)) : ngramsOf(text));
}

/** Gives a function that warns, once, of texts whose ends are not read. */
export function longTextWarner(maxCharacters: number, reporter: Reporter): (texts: string[]) => void {
  let hasWarned = false;
  const isShort = ({ length }: string): boolean => length <= maxCharacters;
  return (texts) => {
    if (hasWarned || texts.every((text) => isShort(text) || partsOf(text).every(isShort))) return;
    hasWarned = true;
    reporter.warn(`Some texts are longer than ${maxCharacters} characters (text.maxCharacters); the rest is not read.`);
  };
}
