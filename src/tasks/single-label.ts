// Each text has exactly one class, and one softmax shares the probability among them.
import { labelsOf } from '../data/split.js';
import { zeros } from '../support/arrays.js';
import { fitWeights, logNormalPrior, USUAL_TEMPERATURE } from './calibration.js';
import { calibrationError, LEAST_PROBABILITY, logLoss, targetsOf } from './evaluation/losses.js';
import { quickScore, score } from './evaluation/metrics.js';
import type { Task } from './task.js';

/** Of the prior on the logarithm of a temperature. */
const TEMPERATURE_DEVIATION = 0.5;

/** The first place of the largest value. */
export function mostProbable(probabilities: Float32Array): number {
  return probabilities.reduce((best, probability, index) => (probability > probabilities[best] ? index : best), 0);
}

function softmax(logits: Float64Array, temperature = 1): Float32Array {
  const shares = new Float32Array(logits.length);
  let top = logits[0];
  for (let index = 1; index < logits.length; index++) top = Math.max(top, logits[index]);
  let total = 0;
  for (let index = 0; index < logits.length; index++) {
    shares[index] = Math.exp((logits[index] - top) / temperature);
    total += shares[index];
  }
  for (let index = 0; index < logits.length; index++) shares[index] /= total;
  return shares;
}

export function singleLabel(labels: string[]): Task<number> {
  const classes = labels.length;
  const task: Task<number> = {
    type: 'single-label',
    activation: 'softmax',
    metric: 'accuracy',
    leadMetric: 'accuracy',
    labels,
    state: { labels },
    takes: (row) => !row.labels,
    targets: (rows) => targetsOf(labels, rows),

    batch(given, size, { labelSmoothing, classWeights, rowsInStep }) {
      const [targets, targetWeights] = [zeros([size, classes]), zeros([size, 1])];
      targets.data.fill(labelSmoothing / classes);
      for (let row = 0; row < size; row++) targets.data[row * classes + (given[row] ?? 0)] += 1 - labelSmoothing;
      targetWeights.data.set(given.map((target) => (classWeights?.[target] ?? 1) / rowsInStep));
      return { targets, targetWeights };
    },

    probabilities: softmax,
    logits: (probabilities) => new Float64Array(probabilities).map((one) => Math.log(Math.max(one, LEAST_PROBABILITY))),
    logOdds(probabilities, label) {
      // Near 1, single precision leaves nothing of 1 - p, but the other classes still hold it.
      const others = probabilities.reduce((sum, probability, at) => (at === label ? sum : sum + probability), 0);
      return Math.log(Math.max(probabilities[label], 2 ** -149) / Math.max(others, 2 ** -149));
    },
    curvature(probabilities, a, b) {
      let [meanA, meanB, covariance] = [0, 0, 0];
      for (let at = 0; at < classes; at++) {
        meanA += probabilities[at] * a[at];
        meanB += probabilities[at] * b[at];
      }
      for (let at = 0; at < classes; at++) covariance += probabilities[at] * (a[at] - meanA) * (b[at] - meanB);
      return covariance;
    },
    calibrate(scores, targets, usual = USUAL_TEMPERATURE) {
      const [scale] = fitWeights(task, [{ scores, prior: logNormalPrior(1 / usual, TEMPERATURE_DEVIATION) }], targets);
      return { temperature: 1 / scale, shift: 0 };
    },
    tuned: () => task,

    decide: (probabilities) => ({ label: labels[mostProbable(probabilities)] }),
    confidence: (probabilities) => probabilities[mostProbable(probabilities)],
    labelled: (probabilities) => ({ label: labels[mostProbable(probabilities)] }),
    disagreement(probabilities, { label }) {
      const best = mostProbable(probabilities);
      if (labels[best] === label) return undefined;
      const probability = probabilities[best];
      return { predicted: labels[best], probability, doubt: probability - (probabilities[labels.indexOf(label)] ?? 0) };
    },
    logLoss,
    devScores: (probabilities, targets) => ({
      loss: logLoss(probabilities, targets),
      ...quickScore(labels, targets, probabilities.map(mostProbable)),
    }),
    score(probabilities, rows) {
      const scores = task.scoreAnswers(probabilities.map(task.labelled), rows);
      const [truth, predicted] = [targetsOf(scores.labels, rows), probabilities.map(mostProbable)];
      return { ...scores, calibrationError: calibrationError(probabilities, truth, predicted) };
    },
    scoreAnswers(answers, rows) {
      const all = [...new Set([...labels, ...labelsOf(rows)])];
      return score(all, targetsOf(all, rows), targetsOf(all, answers));
    },
  };
  return task;
}
