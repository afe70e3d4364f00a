import {
  abstain,
  checkThreshold,
  type Prediction,
  type PredictOptions,
  predictTexts,
} from '../classifiers/prediction.js';
import { checkMaxError } from '../classifiers/routing/promises.js';
import { innerTextOf, type TextOrPair } from '../data/pairs.js';
import { routingFinder } from '../runs/routing.js';
import { type LoadOptions, openSavedModel } from '../runs/saved-model.js';
import { UserError } from '../support/errors.js';
import { silentReporter } from '../support/reporter.js';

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
  const saved = await openSavedModel(checkpoint, options);
  const [{ isPairs }, classifier] = [saved, await saved.load()];
  const routingFor = routingFinder(saved, classifier, options.reporter ?? silentReporter);
  const { labels, thresholds } = classifier.task;
  return {
    labels: [...labels],
    ...(thresholds && { thresholds: [...thresholds] }),
    isPairs,
    async predict(texts, { threshold, maxError } = {}) {
      checkThreshold(threshold);
      checkMaxError(maxError);
      if (!Array.isArray(texts)) {
        const example = isPairs
          ? 'pairs, as in predict([["怎么退款", "如何申请退钱"]])'
          : 'strings, as in predict(["一条新闻"])';
        throw new UserError(`predict takes an array of ${example}.`);
      }
      const inner = Array.from(texts, (given, at) => innerTextOf(given, { isPairs }, `texts[${at}]`));
      const { router, minConfidence } = maxError ? await routingFor(maxError) : {};
      return (await predictTexts(classifier, inner, { router })).map((one) =>
        abstain(one, { threshold, minConfidence }),
      );
    },
    dispose: () => classifier.dispose(),
  };
}
