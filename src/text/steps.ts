// What this folder does, in words, for someone who must do the same in another language.

import { NETWORK } from '../storage/checkpoint-files.js';
import { headOf } from './cut.js';
import { ENGLISH_TOKEN } from './english.js';
import type { TextPipeline } from './pipeline.js';
import type { TextPipelineSettings } from './settings.js';

export const TERM = 'in NFKC and lower case';

export function segmentingStep(
  segmenter: TextPipelineSettings['segmenter'],
  hmm: boolean,
  maxCharacters: number,
): string {
  if (segmenter === 'english') {
    return (
      `The words are the matches of this JavaScript regular expression in the first ${maxCharacters} UTF-16 units of the ` +
      `text, less those of its group "mark": ${ENGLISH_TOKEN}. Their tag is "eng". To look one up, write a link as ` +
      "<url>, an @name as <user>, and ’ before a letter as '."
    );
  }
  return (
    `Cut the first ${maxCharacters} UTF-16 units of the text into words, with jieba, its standard dictionary and its ` +
    `HMM ${hmm ? 'on' : 'off'}. jieba reads full-width letters and digits as ASCII. White space and control characters ` +
    'are no words. Join adjacent pieces of Latin, Greek or Cyrillic letters and digits (tag "eng", or "m" if all are ' +
    'digits), and join combining marks and the parts of an emoji to the word before them.'
  );
}

function droppingStep({ text }: TextPipelineSettings, hasStopWords: boolean, stateFile: string): string[] {
  const stopWords =
    `words that, ${TERM}, are in the list "text.stopWords" of ${stateFile}` +
    (text.stopWords === 'paper' ? ' (but keep a word of two or more capitals)' : '') +
    (text.stopWords === 'english' ? ' (but keep IT, US and WHO)' : '');
  const dropped = [
    text.dropPunctuation && 'words with no letter, digit or emoji',
    hasStopWords && stopWords,
    text.keywords && `words that, ${TERM}, are not in the list "text.keywords" of ${stateFile}`,
  ].filter(Boolean);
  if (dropped.length === 0) return [];
  const then =
    text.dropStopWords === 'before'
      ? 'If any were dropped, the text is from now on the kept words joined, with a space between two that stood ' +
        'apart unless a Chinese character is on either side of it.'
      : 'The text itself stays whole.';
  return [`Drop ${dropped.join(', and ')}, unless that would leave none. ${then}`];
}

function weighingStep({ weighting }: TextPipelineSettings, stateFile: string): string[] {
  if (weighting.type === 'none') return [];
  const factor =
    'alpha' in weighting
      ? ` Multiply by a factor for jieba's tag: ${weighting[weighting.english]} for "eng"; ${weighting.alpha} for a tag ` +
        `that starts with n, v or j, and for "x" on a word with a Chinese character; ${weighting.beta} for one that ` +
        `starts with a or d; otherwise ${weighting.gamma}.`
      : '';
  const counts = `In ${stateFile}, N is "text.documents", and df is the term's count in "text.documentFrequencies", or 0.`;
  if (weighting.type === 'ptf-idf') {
    return [
      `A kept word's term is the word ${TERM}, and its IDF is 1 + ln((1 + N) / (1 + df)). ${counts} Weigh each kept word ` +
        `by its IDF, over the Euclidean length of count × IDF of the text's distinct terms.${factor}`,
    ];
  }
  const scale = {
    none: '',
    l2: " Divide the text's weights by their Euclidean length, unless it is 0.",
    mean: " Divide the text's weights by their mean, unless it is 0.",
  }[weighting.normalize];
  return [
    `Weigh each kept word by tf × (1 + ln((1 + N) / (1 + df))). Its term is the word ${TERM}, and tf is the share of ` +
      `the kept words that have this term. ${counts}${factor}${scale}`,
  ];
}

/** From a text to its kept and weighted words. */
export function wordSteps({ settings, state }: TextPipeline, stateFile = NETWORK): string[] {
  const { hmm, maxCharacters } = settings.text;
  const head = headOf(maxCharacters, 'head-tail');
  const shortening =
    `If the text has over ${maxCharacters} UTF-16 units, it is from now on its first ${head - 1}, a space and its last ` +
    `${maxCharacters - head}.`;
  return [
    ...(settings.isPairs
      ? ['Find and drop words in each text of the pair by itself, and weigh the kept ones of both as one text.']
      : []),
    ...(settings.encoder?.cut === 'head-tail' ? [shortening] : []),
    segmentingStep(settings.segmenter, hmm, maxCharacters),
    ...droppingStep(settings, state.stopWords.length > 0, stateFile),
    ...weighingStep(settings, stateFile),
  ];
}
