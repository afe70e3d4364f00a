// Explaining a long text takes many predictions. They run in slices, between which the model's process takes other calls.
import type { Classifier } from '../classifiers/classifier.js';
import type { Explanation } from '../classifiers/explanation.js';
import { BATCH_MS, BATCH_TOKENS } from './queue.js';

type Explain = (classifier: Classifier) => Promise<Explanation>;

/** The same classifier, predicting a batch's worth of tokens at a time and awaiting `pause` before each. */
function pausing(classifier: Classifier, tokensOf: (text: string) => number, pause: () => Promise<void>): Classifier {
  const probabilities: Classifier['probabilities'] = async (texts, options) => {
    const rows: Float32Array[] = [];
    while (rows.length < texts.length) {
      let [end, tokens] = [rows.length + 1, tokensOf(texts[rows.length])];
      for (; end < texts.length && tokens + tokensOf(texts[end]) <= BATCH_TOKENS; end++) tokens += tokensOf(texts[end]);
      await pause();
      rows.push(...(await classifier.probabilities(texts.slice(rows.length, end), options)));
    }
    return rows;
  };
  const terms = classifier.terms?.map((term) => ({ ...term, classifier: pausing(term.classifier, tokensOf, pause) }));
  return Object.create(classifier, { probabilities: { value: probabilities }, terms: { value: terms } });
}

/** Each call of the result works for about half a batch's time or more, and gives null if there is more to do. */
export function inSlices(
  classifier: Classifier,
  tokensOf: (text: string) => number,
  explain: Explain,
): () => Promise<Explanation | null> {
  let slice: { startedAt: number; resolve(result: Explanation | null): void; reject(error: unknown): void };
  const pause = async (): Promise<void> => {
    if (performance.now() - slice.startedAt < BATCH_MS / 2) return;
    await new Promise<void>((resume) => {
      proceed = resume;
      slice.resolve(null);
    });
  };
  let proceed = (): void => {
    explain(pausing(classifier, tokensOf, pause)).then(
      (explanation) => slice.resolve(explanation),
      (error) => slice.reject(error),
    );
  };
  return () =>
    new Promise((resolve, reject) => {
      slice = { startedAt: performance.now(), resolve, reject };
      proceed();
    });
}
