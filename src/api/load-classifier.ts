import {
  abstainUnder,
  checkThreshold,
  type Prediction,
  type PredictOptions,
  predictTexts,
} from '../classifiers/prediction.js';
import { innerTextOf, type TextOrPair } from '../data/pairs.js';
import { type LoadOptions, openSavedModel } from '../runs/saved-model.js';
import { UserError } from '../support/errors.js';

export interface TextClassifier {
  readonly labels: string[];
  /** Only for a multi-label model: the probability from which each of `labels` applies. */
  readonly thresholds?: number[];
  /** Whether it reads pairs of texts. A model saved by transformers does not say, and takes both. */
  readonly isPairs: boolean | undefined;
  /** One prediction for each text or pair, in order. Calls may overlap. */
  predict(texts: readonly TextOrPair[], options?: PredictOptions): Promise<Prediction[]>;
  /** Frees the model's memory. */
  dispose(): Promise<void>;
}

/** Opens a run folder, or its `best` or `step-N` folder, for prediction. */
export async function loadClassifier(checkpoint: string, options: LoadOptions = {}): Promise<TextClassifier> {
  const { isPairs, load } = await openSavedModel(checkpoint, options);
  const classifier = await load();
  const { labels, thresholds } = classifier.task;
  return {
    labels: [...labels],
    ...(thresholds && { thresholds: [...thresholds] }),
    isPairs,
    async predict(texts, { threshold } = {}) {
      checkThreshold(threshold);
      if (!Array.isArray(texts)) {
        const example = isPairs
          ? 'pairs, as in predict([["怎么退款", "如何申请退钱"]])'
          : 'strings, as in predict(["一条新闻"])';
        throw new UserError(`predict takes an array of ${example}.`);
      }
      const inner = Array.from(texts, (given, at) => innerTextOf(given, { isPairs }, `texts[${at}]`));
      return (await predictTexts(classifier, inner)).map((prediction) => abstainUnder(threshold, prediction));
    },
    dispose: () => classifier.dispose(),
  };
}
