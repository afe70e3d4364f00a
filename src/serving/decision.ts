import { abstainUnder, likeliest, type Prediction } from '../classifiers/prediction.js';

export interface DecisionOptions {
  threshold?: number;
}

/** From the model's prediction to the server's answer. Every route that gives a label gives it through here. */
export function decide<Own extends Prediction>(prediction: Own, { threshold }: DecisionOptions): Own {
  return abstainUnder(threshold, prediction) as Own;
}

export function keepLikeliest(prediction: Prediction, count: number | undefined): Prediction {
  if (count === undefined) return prediction;
  return { ...prediction, probabilities: Object.fromEntries(likeliest(prediction, count)) };
}
