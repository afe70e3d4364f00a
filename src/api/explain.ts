import {
  checkLabel,
  type Explanation,
  explainTexts,
  type SegmentedText,
  wordsToExplain,
} from '../classifiers/explanation.js';
import { innerTextOf, type TextOrPair } from '../data/pairs.js';
import { type LoadOptions, openSavedModel, segmenterOf } from '../runs/saved-model.js';
import { UserError } from '../support/errors.js';
import { onceEach } from '../support/once-each.js';
import { silentReporter } from '../support/reporter.js';

export interface ExplainOptions extends LoadOptions {
  checkpoint: string;
  /** For a model of pairs, each is `[first, second]`. */
  texts: readonly TextOrPair[];
  /** The label to explain, which in a hierarchy may be a parent. Left out: each text's likeliest. */
  label?: string;
}

/** Texts are explained together, which fills the model's batches, up to about this many words. */
const WORDS_AT_ONCE = 4096;

function* groupsOf(texts: SegmentedText[]): Generator<SegmentedText[]> {
  for (let first = 0, past = 0; first < texts.length; first = past) {
    for (let words = 0; past < texts.length && words < WORDS_AT_ONCE; past++) words += 1 + texts[past].words.length;
    yield texts.slice(first, past);
  }
}

/** One explanation for each text or pair, in order. */
export async function explain({ texts, ...options }: ExplainOptions): Promise<Explanation[]> {
  if (!Array.isArray(texts))
    throw new UserError('explain takes an array of strings or pairs, as in texts: ["一条新闻"].');
  return explainWith(options, () => texts);
}

/** The same for a caller whose texts depend on whether the model reads pairs. */
export async function explainWith(
  { checkpoint, label, ...options }: Omit<ExplainOptions, 'texts'>,
  textsFor: (model: { isPairs?: boolean }) => ExplainOptions['texts'],
): Promise<Explanation[]> {
  // A model that cuts a long text would say so again of its shortened copies.
  const reporter = onceEach(options.reporter ?? silentReporter);
  const saved = await openSavedModel(checkpoint, { ...options, reporter });
  const segment = await segmenterOf(saved);
  const segmented = Array.from(textsFor(saved), (given, at) => {
    const text = innerTextOf(given, saved, `texts[${at}]`);
    return { text, words: wordsToExplain(text, `${typeof given === 'string' ? 'Text' : 'Pair'} ${at + 1}`, segment) };
  });
  const classifier = await saved.load();
  const task = reporter.task('Explaining', segmented.length, 'texts');
  try {
    checkLabel(label, classifier.task.state);
    const explanations: Explanation[] = [];
    for (const group of groupsOf(segmented)) {
      explanations.push(...(await explainTexts(classifier, group, label)));
      task.advance(group.length);
    }
    return explanations;
  } finally {
    task.finish();
    await classifier.dispose();
  }
}
