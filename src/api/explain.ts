import {
  checkLabel,
  type Explanation,
  explainTexts,
  type SegmentedText,
  wordsToExplain,
} from '../classifiers/explanation.js';
import { type LoadOptions, openSavedModel, segmenterOf } from '../runs/saved-model.js';
import { UserError } from '../support/errors.js';
import { onceEach } from '../support/once-each.js';
import { silentReporter } from '../support/reporter.js';

export interface ExplainOptions extends LoadOptions {
  checkpoint: string;
  texts: string[];
  /** The label to explain. Left out: each text's likeliest. */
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

/** One explanation for each text, in order. */
export async function explain({ checkpoint, texts, label, ...options }: ExplainOptions): Promise<Explanation[]> {
  if (!Array.isArray(texts) || texts.some((text) => typeof text !== 'string')) {
    throw new UserError('explain takes an array of strings, as in texts: ["一条新闻"].');
  }
  // A model that cuts a long text would say so again of its shortened copies.
  const reporter = onceEach(options.reporter ?? silentReporter);
  const saved = await openSavedModel(checkpoint, { ...options, reporter });
  const segment = await segmenterOf(saved);
  const segmented = texts.map((text, index) => ({ text, words: wordsToExplain(text, `Text ${index + 1}`, segment) }));
  const classifier = await saved.load();
  const task = reporter.task('Explaining', segmented.length, 'texts');
  try {
    checkLabel(label, classifier.task.labels);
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
