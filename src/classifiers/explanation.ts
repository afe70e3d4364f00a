import { cutAt, pathOf } from '../data/levels.js';
import { isPair, joinParts, offsetAfter, partsOf, shownText, type TextFields, trimParts } from '../data/pairs.js';
import { UserError } from '../support/errors.js';
import { suggest } from '../support/suggest.js';
import { blend } from '../tasks/calibration.js';
import { mostProbable } from '../tasks/single-label.js';
import type { Task, TaskState } from '../tasks/task.js';
import type { Segmenter } from '../text/segmenter.js';
import type { Span } from '../text/spans.js';
import { hasChinese, isPunctuation, termOf, type Word } from '../text/words.js';
import type { Classifier, TextReading } from './classifier.js';
import { type Prediction, toPrediction } from './prediction.js';
import { type Estimate, type Estimation, estimateShapley } from './shapley/estimate.js';
import type { Coalition } from './shapley/surrogate.js';

/** As many as the longest text that `serve` takes can have. Each text of a pair may have this many. */
export const MAX_EXPLAINED_WORDS = 10_000;

export interface ExplainedWord {
  word: string;
  /** Only in a pair: the key of the explanation that holds its text. */
  field?: keyof TextFields;
  /** Its place in its own text, in UTF-16 units. `end` is exclusive. */
  start: number;
  end: number;
  /** jieba's part of speech. */
  tag: string;
  /** Its (I)TF-IDF weight: 0 if the model drops the word, and null if the model weighs no words. */
  weight: number | null;
  /** Its share of the attention, likewise. */
  attention: number | null;
  /** Its share of the explained label's probability: an estimate of its Shapley value. Negative if it speaks against. */
  contribution: number;
  /** Only for a word that lies beyond what the model reads. */
  isCut?: true;
}

export interface Explanation extends Prediction {
  /** The label that the contributions are to. */
  explained: string;
  /** That label's probability for an empty text, or pair. With the contributions, it adds up to the probability for this one. */
  baseline: number;
  words: ExplainedWord[];
}

export interface SegmentedText {
  /** As `innerTextOf` gives it. */
  text: string;
  /** Their spans are in `text`, also those of a pair's second text. */
  words: Word[];
}

/** What one term of a classifier's logits makes of a whole text. */
interface TermReading {
  probabilities: Float32Array;
  /** For each of the text's words. */
  words: (Pick<ExplainedWord, 'weight' | 'attention'> & { isRead: boolean })[];
}

type Labels = Pick<TaskState, 'labels' | 'levelSeparator'>;
type Terms = NonNullable<Classifier['terms']>;

export class TooManyWordsError extends UserError {}

/** The text itself, or the two of a pair, each with where it starts and ends. */
function sidesOf(text: string): (Span & { text: string })[] {
  return partsOf(text).map((own, side, [first]) => {
    const start = side && offsetAfter(first);
    return { text: own, start, end: start + own.length };
  });
}

const isWithin = (side: Span, word: Word): boolean => word.start >= side.start && word.end <= side.end;

/** The words of a text, if they are few enough to explain. `name` says which text it is. */
export function wordsToExplain(text: string, name: string, segment: Segmenter): Word[] {
  return sidesOf(text).flatMap(({ text: own, start }, side) => {
    const words = segment(own);
    if (words.length <= MAX_EXPLAINED_WORDS) {
      return words.map((word) => ({ ...word, start: start + word.start, end: start + word.end }));
    }
    const where = isPair(text) ? ` in its ${side ? 'second' : 'first'} text` : '';
    throw new TooManyWordsError(
      `${shownText(name)} has ${words.length} words${where}, counting punctuation, and at most ${MAX_EXPLAINED_WORDS} ` +
        'can be explained; give a shorter part of it.',
    );
  });
}

/** The indices of the classes that a label stands for: its own, or for a parent in a hierarchy those under it. */
function classesOf(label: string, { labels, levelSeparator }: Labels): number[] {
  if (labels.includes(label)) return [labels.indexOf(label)];
  if (levelSeparator === undefined) return [];
  const depth = pathOf(String(label), levelSeparator).length;
  return [...labels.keys()].filter((at) => cutAt(depth, labels[at], levelSeparator) === label);
}

export function checkLabel(label: string | undefined, known: Labels): void {
  if (label === undefined || classesOf(label, known).length > 0) return;
  throw new UserError(`The model has no label "${label}"; ${suggest(String(label), known.labels)}`);
}

/** A space stands where one stood, or where `a` and `b` of `a-b` would fuse. */
function joinWords({ text, words }: SegmentedText, kept: Coalition): string {
  const pieces = kept.map((index, at) => {
    const word = words[index];
    if (at === 0) return word.text;
    const last = words[kept[at - 1]];
    const between = text.slice(last.end, word.start);
    if (kept[at - 1] === index - 1) return between + word.text;
    const neighbours = [[...last.text].at(-1) as string, [...word.text][0]];
    const isApart = /\s/.test(between) || neighbours.every((one) => !hasChinese(one) && !isPunctuation(one));
    return isApart ? ` ${word.text}` : word.text;
  });
  return pieces.join('');
}

/** The text with only some of its words. A pair stays a pair, even with none. */
export function withOnly(segmented: SegmentedText, kept: Coalition): string {
  const keptIn = (side: Span): Coalition => kept.filter((index) => isWithin(side, segmented.words[index]));
  return joinParts(sidesOf(segmented.text).map((side) => joinWords(segmented, keptIn(side))));
}

/** The indices of the words that both texts of a pair have. */
function sharedWords({ text, words }: SegmentedText): Set<number> {
  const terms = words.map((word) => termOf(word.text));
  const ofSides = sidesOf(text).map((side) => new Set(terms.filter((_, at) => isWithin(side, words[at]))));
  return new Set([...terms.keys()].filter((at) => ofSides.every((own) => own.has(terms[at]))));
}

/**
 * One reading for each word. Whether a model drops a word depends on the word alone, so their order pairs them. An
 * encoder may still see a dropped word, so that counts as read if the kept word before it in its own text does.
 */
function matchReadings(
  { text, words }: SegmentedText,
  readings: TextReading['words'],
  classifier: Classifier,
): TermReading['words'] {
  const nothing = (figure: number | null | undefined): number | null => (typeof figure === 'number' ? 0 : null);
  const dropped = { weight: nothing(readings[0]?.weight), attention: nothing(readings[0]?.attention) };
  let next = 0;
  return sidesOf(text).flatMap((side) => {
    const read = classifier.charactersRead?.(side.text.trim()) ?? Number.POSITIVE_INFINITY;
    const end = side.end - side.text.trimStart().length + read;
    let isCut: boolean | undefined;
    return words
      .filter((word) => isWithin(side, word))
      .map((word) => {
        const isKept = readings[next]?.text === word.text;
        if (isKept) isCut = readings[next].isCut;
        const { weight, attention } = isKept ? readings[next++] : dropped;
        return { weight, attention, isRead: !isCut && (isKept || word.start < end) };
      });
  });
}

async function readWhole(classifier: Classifier, segmented: SegmentedText[]): Promise<TermReading[]> {
  const texts = segmented.map(({ text }) => trimParts(text));
  const readings = await classifier.read?.(texts);
  const rows = readings?.[0]?.probabilities ? [] : await classifier.probabilities(texts, { cache: false });
  return segmented.map((one, at) => ({
    probabilities: readings?.[at].probabilities ?? rows[at],
    words: matchReadings(one, readings?.[at].words ?? [], classifier),
  }));
}

/** A softmax ignores what all logits share, so that is taken out, lest it pass for evidence. */
function logitsOf(task: Task, probabilities: Float32Array, weight: number): Float64Array {
  const logits = task.logits(probabilities);
  const shared = task.activation === 'softmax' ? logits.reduce((sum, logit) => sum + logit, 0) / logits.length : 0;
  return logits.map((logit) => weight * (logit - shared));
}

/** Runs the estimations side by side, so that each term predicts once a round, and each distinct text once. */
async function finish(
  task: Task,
  terms: Terms,
  estimations: Estimation[],
  textOf: (estimation: number, term: number, coalition: Coalition) => string,
): Promise<Estimate[]> {
  let steps = estimations.map((estimation) => estimation.next());
  while (steps.some(({ done }) => !done)) {
    const answers: Float64Array[][][] = steps.map(() => []);
    for (const [term, { classifier, weight }] of terms.entries()) {
      const wanted = steps.map((step, at) => (step.done ? [] : step.value.map((one) => textOf(at, term, one))));
      const texts = [...new Set(wanted.flat())];
      const rows = texts.length > 0 ? await classifier.probabilities(texts, { cache: false }) : [];
      const logits = new Map(texts.map((text, at) => [text, logitsOf(task, rows[at], weight)]));
      for (const [at, own] of wanted.entries()) answers[at].push(own.map((text) => logits.get(text) as Float64Array));
    }
    steps = steps.map((step, at) => (step.done ? step : estimations[at].next(answers[at])));
  }
  return steps.map(({ value }) => value as Estimate);
}

/** Each word as a caller finds it, in the text that they gave. */
function placesOf({ text, words }: SegmentedText): Pick<ExplainedWord, 'word' | 'field' | 'start' | 'end'>[] {
  return sidesOf(text).flatMap((side, at, { length }) =>
    words
      .filter((word) => isWithin(side, word))
      .map(({ text: word, start, end }) => ({
        word,
        ...(length > 1 && { field: at === 0 ? ('text' as const) : ('pair' as const) }),
        start: start - side.start,
        end: end - side.start,
      })),
  );
}

/** Explains `label`, or else each text's predicted one. It needs no more of a classifier than its probabilities. */
export async function explainTexts(
  classifier: Classifier,
  texts: SegmentedText[],
  label?: string,
): Promise<Explanation[]> {
  const { task, terms = [{ classifier, weight: 1 }] } = classifier;
  const { labels } = task;
  const readings: TermReading[][] = []; // [terms, texts]
  for (const term of terms) readings.push(await readWhole(term.classifier, texts));
  const ofTerms = readings.map((own) => own.map(({ probabilities }) => probabilities));
  const weights = terms.map(({ weight }) => weight);
  const rows = classifier.terms ? blend(task, ofTerms, weights) : ofTerms[0];
  const explained = rows.map((row) => label ?? task.decide(row).label ?? labels[mostProbable(row)]);

  // A word past the end of what a term reads must not slide into view when those before it are deleted.
  const readBy = (term: number, at: number, coalition: Coalition): Coalition =>
    coalition.filter((index) => readings[term][at].words[index].isRead);
  const estimations = texts.map(({ text, words }, at) =>
    estimateShapley({
      task,
      classes: classesOf(explained[at], task.state),
      shared: isPair(text) ? sharedWords(texts[at]) : undefined,
      lengths: words.map(({ text }) => text.length),
      terms: weights.map((weight, term) => ({
        read: readBy(term, at, [...words.keys()]),
        whole: logitsOf(task, ofTerms[term][at], weight),
      })),
    }),
  );
  const estimates = await finish(task, terms, estimations, (at, term, coalition) =>
    withOnly(texts[at], readBy(term, at, coalition)),
  );

  return texts.map(({ text, words }, at) => ({
    ...toPrediction(text, task, rows[at]),
    explained: explained[at],
    baseline: estimates[at].baseline,
    words: placesOf({ text, words }).map((place, index) => {
      const { weight, attention } = readings[0][at].words[index];
      const cut = readings.every((own) => !own[at].words[index].isRead) && { isCut: true as const };
      return {
        ...place,
        tag: words[index].tag,
        weight,
        attention,
        contribution: estimates[at].contributions[index],
        ...cut,
      };
    }),
  }));
}

export async function explainText(
  classifier: Classifier,
  text: string,
  words: Word[],
  label?: string,
): Promise<Explanation> {
  return (await explainTexts(classifier, [{ text, words }], label))[0];
}
