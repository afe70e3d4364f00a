import { joinLabels, labelledWith, labelsIn } from '../data/labels.js';
import { labelsOf } from '../data/split.js';
import { zeros } from '../support/arrays.js';
import { fitWeights, normalPrior, USUAL_TEMPERATURE } from './calibration.js';
import { binaryLogLoss, quickScoreSets, scoreSets, targetSetsOf } from './evaluation/label-sets.js';
import type { Task } from './task.js';
import { fitThresholds, logit, sigmoid } from './thresholds.js';

/** With no `fitted` thresholds, all are 0.5. */
export function multiLabel(labels: string[], fitted?: readonly number[]): Task<number[]> {
  const classes = labels.length;
  const thresholds = fitted ?? labels.map(() => 0.5);
  /** The indices of the labels that apply, the likeliest first. */
  const applying = (probabilities: Float32Array): number[] =>
    [...probabilities.keys()]
      .filter((label) => probabilities[label] >= thresholds[label])
      .sort((a, b) => probabilities[b] - probabilities[a]);

  const task: Task<number[]> = {
    type: 'multi-label',
    activation: 'sigmoid',
    metric: 'micro-F1',
    leadMetric: 'microF1',
    labels,
    thresholds,
    state: { labels, isMultiLabel: true, thresholds: fitted },
    takes: () => true,
    targets: (rows) => targetSetsOf(labels, rows),

    batch(given, size, { labelSmoothing, classWeights, rowsInStep }) {
      const [targets, targetWeights] = [zeros([size, classes]), zeros([size, classes])];
      targets.data.fill(labelSmoothing / 2);
      targetWeights.data.fill(1 / rowsInStep, 0, given.length * classes);
      // A label's weight applies to the rows that have it.
      for (const [row, own] of given.entries()) {
        for (const label of own) {
          targets.data[row * classes + label] = 1 - labelSmoothing / 2;
          targetWeights.data[row * classes + label] = (classWeights?.[label] ?? 1) / rowsInStep;
        }
      }
      return { targets, targetWeights };
    },
    /** Sigmoids that start at each label's share of the rows need not spend steps learning that most are rare. */
    initialBias(targets) {
      const counts = new Float32Array(classes);
      for (const label of targets.flat()) counts[label]++;
      return counts.map((count) => Math.log((count + 1) / (targets.length - count + 1)));
    },

    probabilities: (logits, temperature = 1) =>
      new Float32Array(logits.length).map((_, label) => sigmoid(logits[label] / temperature)),
    logits: (probabilities) => new Float64Array(probabilities).map(logit),
    logOdds: (probabilities, label) => logit(probabilities[label]),
    curvature: (probabilities, a, b) => probabilities.reduce((sum, p, at) => sum + p * (1 - p) * a[at] * b[at], 0),
    /** All labels share the temperature and the shift, so rare ones are safe. */
    calibrate(scores, targets, usual = USUAL_TEMPERATURE) {
      const ones = Array(scores.length).fill(new Float64Array(classes).fill(1));
      const terms = [
        { scores, prior: normalPrior(1 / usual, 2, 0.1) },
        { scores: ones, prior: normalPrior(0, 1) },
      ];
      const [scale, offset] = fitWeights(task, terms, targets);
      return { temperature: 1 / scale, shift: offset / scale };
    },
    tuned: (probabilities, targets) => multiLabel(labels, fitThresholds(probabilities, targets, classes)),

    decide(probabilities) {
      const chosen = applying(probabilities).map((index) => labels[index]);
      return { label: chosen[0] ?? null, labels: chosen };
    },
    confidence: (probabilities) => probabilities.reduce((all, p, at) => all * (p >= thresholds[at] ? p : 1 - p), 1),
    labelled: (probabilities) => labelledWith(applying(probabilities).map((index) => labels[index])),
    disagreement(probabilities, row) {
      const [truth, chosen] = [labelsIn(row), applying(probabilities)];
      const wrong = [...probabilities].flatMap((p, at) =>
        chosen.includes(at) === truth.includes(labels[at]) ? [] : [chosen.includes(at) ? p : 1 - p],
      );
      if (wrong.length === 0) return undefined;
      const predicted = joinLabels(labels.filter((_, at) => chosen.includes(at)));
      const probability = Math.max(...wrong);
      return { predicted, probability, doubt: 2 * probability - 1 };
    },
    logLoss: binaryLogLoss,
    devScores: (probabilities, targets) => ({
      loss: binaryLogLoss(probabilities, targets),
      ...quickScoreSets(classes, targets, probabilities.map(applying)),
    }),
    score: (probabilities, rows) => task.scoreAnswers(probabilities.map(task.labelled), rows),
    scoreAnswers(answers, rows) {
      const all = [...new Set([...labels, ...labelsOf(rows)])];
      const named = Object.fromEntries(labels.map((label, index) => [label, thresholds[index]]));
      return { ...scoreSets(all, targetSetsOf(all, rows), targetSetsOf(all, answers)), thresholds: named };
    },
  };
  return task;
}
