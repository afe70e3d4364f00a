import {
  type Abstention,
  abstain,
  likeliest,
  type Prediction,
  type PredictOptions,
} from '../classifiers/prediction.js';
import { cannotPromise, checkMaxError, minConfidenceFor, type Promises } from '../classifiers/routing/promises.js';

/** What a request's options come to. Its own `maxError` stands in for the server's. */
export function abstentionFor(
  { info, promises }: { info: { maxError?: number }; promises?: Promises },
  { threshold, maxError = info.maxError }: PredictOptions,
): Abstention {
  if (maxError === undefined) return { threshold };
  checkMaxError(maxError);
  if (promises) return { threshold, minConfidence: minConfidenceFor(promises, maxError) };
  throw cannotPromise(
    maxError,
    'the model stores no thresholds. With --max-error, the server fits them or says why not.',
  );
}

/** From the model's prediction to the server's answer. Every route that gives a label gives it through here. */
export function decide<Own extends Prediction>(prediction: Own, abstention: Abstention): Own {
  return abstain(prediction, abstention) as Own;
}

export function keepLikeliest(prediction: Prediction, count: number | undefined): Prediction {
  if (count === undefined) return prediction;
  return { ...prediction, probabilities: Object.fromEntries(likeliest(prediction, count)) };
}
