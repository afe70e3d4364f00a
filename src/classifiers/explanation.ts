import { UserError } from '../support/errors.js';
import { suggest } from '../support/suggest.js';
import { blend } from '../tasks/calibration.js';
import { mostProbable } from '../tasks/single-label.js';
import type { Task } from '../tasks/task.js';
import type { Segmenter } from '../text/segmenter.js';
import { hasChinese, isPunctuation, type Word } from '../text/words.js';
import type { Classifier, TextReading } from './classifier.js';
import { type Prediction, toPrediction } from './prediction.js';
import { type Estimate, type Estimation, estimateShapley } from './shapley/estimate.js';
import type { Coalition } from './shapley/surrogate.js';

/** As many as the longest text that `serve` takes can have. */
export const MAX_EXPLAINED_WORDS = 10_000;

export interface ExplainedWord {
  word: string;
  /** Its place in the text, in UTF-16 units. `end` is exclusive. */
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
}

export interface Explanation extends Prediction {
  /** The label that the contributions are to. */
  explained: string;
  /** That label's probability for an empty text. With the contributions, it adds up to the probability for this one. */
  baseline: number;
  words: ExplainedWord[];
}

export interface SegmentedText {
  text: string;
  words: Word[];
}

/** What one term of a classifier's logits makes of a whole text. */
interface TermReading {
  probabilities: Float32Array;
  /** For each of the text's words. */
  words: (Pick<ExplainedWord, 'weight' | 'attention'> & { isRead: boolean })[];
}

type Terms = NonNullable<Classifier['terms']>;

export class TooManyWordsError extends UserError {}

/** The words of a text, if they are few enough to explain. `name` says which text it is. */
export function wordsToExplain(text: string, name: string, segment: Segmenter): Word[] {
  const words = segment(text);
  if (words.length <= MAX_EXPLAINED_WORDS) return words;
  throw new TooManyWordsError(
    `${name} has ${words.length} words, counting punctuation, and at most ${MAX_EXPLAINED_WORDS} can be explained; ` +
      'give a shorter part of it.',
  );
}

export function checkLabel(label: string | undefined, labels: readonly string[]): void {
  if (label === undefined || labels.includes(label)) return;
  throw new UserError(`The model has no label "${label}"; ${suggest(String(label), labels)}`);
}

/** The text with only some of its words. A space stands where one stood, or where `a` and `b` of `a-b` would fuse. */
export function withOnly({ text, words }: SegmentedText, kept: Coalition): string {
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

/**
 * One reading for each word. Whether a model drops a word depends on the word alone, so their order pairs them. An
 * encoder may still see a dropped word, so that counts as read if the kept word before it does.
 */
function pairReadings(
  { text, words }: SegmentedText,
  readings: TextReading['words'],
  maxCharacters = Number.POSITIVE_INFINITY,
): TermReading['words'] {
  const nothing = (figure: number | null | undefined): number | null => (typeof figure === 'number' ? 0 : null);
  const dropped = { weight: nothing(readings[0]?.weight), attention: nothing(readings[0]?.attention) };
  const end = text.length - text.trimStart().length + maxCharacters;
  let next = 0;
  return words.map((word) => {
    const isKept = readings[next]?.text === word.text;
    const { weight, attention } = isKept ? readings[next++] : dropped;
    return { weight, attention, isRead: !readings[next - 1]?.isCut && (isKept || word.start < end) };
  });
}

async function readWhole(classifier: Classifier, segmented: SegmentedText[]): Promise<TermReading[]> {
  const texts = segmented.map(({ text }) => text.trim());
  const readings = await classifier.read?.(texts);
  const rows = readings?.[0]?.probabilities ? [] : await classifier.probabilities(texts, { cache: false });
  return segmented.map((one, at) => ({
    probabilities: readings?.[at].probabilities ?? rows[at],
    words: pairReadings(one, readings?.[at].words ?? [], classifier.charactersRead?.(texts[at])),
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
  const estimations = texts.map(({ words }, at) =>
    estimateShapley({
      task,
      label: labels.indexOf(explained[at]),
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
    words: words.map(({ text: word, start, end, tag }, index) => {
      const { weight, attention } = readings[0][at].words[index];
      return { word, start, end, tag, weight, attention, contribution: estimates[at].contributions[index] };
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
