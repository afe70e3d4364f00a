export interface Prediction {
  text: string;
  /** The most probable label. */
  label: string;
  probabilities: Record<string, number>;
}

/** The first place of the largest value. */
export function mostProbable(probabilities: Float32Array): number {
  return probabilities.reduce((best, probability, index) => (probability > probabilities[best] ? index : best), 0);
}

export function toPrediction(text: string, labels: readonly string[], probabilities: Float32Array): Prediction {
  return {
    text,
    label: labels[mostProbable(probabilities)],
    probabilities: Object.fromEntries(labels.map((label, index) => [label, probabilities[index]])),
  };
}
