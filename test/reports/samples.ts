// Made-up results, of any size.

import { randomStream } from '../../src/support/random.js';
import { score } from '../../src/tasks/evaluation/metrics.js';

export const AWKWARD = [
  '<script>alert(1)</script>',
  '=1+1',
  'a_b & c',
  '$(x); y',
  'a|b',
  '\\input{x}',
  '[x]',
  'two\nlines',
  '*"></title></svg><b>',
  '&lt; 100% #1 ~^',
];

export const longLabels = (count) =>
  Array.from({ length: count }, (_, index) => `国民经济行业分类之计算机通信和其他电子设备制造业第${index + 1}类`);

export function sampleDetails(labels = ['体育', '财经', '教育'], { runs = 3, epochs = 8, seed = 0 } = {}) {
  const random = randomStream(seed, 'details');
  const truth = Array.from({ length: 20 * labels.length }, (_, row) => row % labels.length);
  const predicted = truth.map((label, row) =>
    row < labels.length || random() < 0.1 ? (label + 1 + Math.floor(3 * random() ** 2)) % labels.length : label,
  );
  const mistakes = truth
    .map((label, row) => ({ text: labels[label], label: labels[label], predicted: labels[predicted[row]] }))
    .filter((one) => one.label !== one.predicted)
    .map((one, index) => ({ ...one, probability: 0.5 + 0.49 / (1 + index / 9) }));
  const pace = 0.5 + random();
  const history = () =>
    Array.from({ length: epochs }, (_, index) => {
      const left = Math.exp(-pace * index * 0.5) + 0.05 * random();
      const dev = { loss: 0.5 + left, accuracy: 0.9 - 0.2 * left, macroF1: 0.8 - 0.3 * left };
      return { epoch: index + 1, step: 10 * (index + 1), learningRate: 0.001, trainLoss: 0.1 + 2 * left, dev };
    });
  const scores = score(labels, truth, predicted);
  return { histories: Array.from({ length: runs }, history), split: 'test', scores, mistakes };
}

const spread = (mean) => ({ mean, sd: 0.004, interval: [mean - 0.02, mean + 0.018] });

/** `variants` are names, or parts of results. In each group the first is the baseline. */
export function sampleExperiment(variants, { labels = undefined, ...rest } = {}) {
  const random = randomStream(1, 'variants');
  const results = variants.map((variant) => {
    const level = 0.8 + 0.08 * random();
    const dev = level + 0.02 * random();
    return {
      group: null,
      settings: {},
      runs: 3,
      split: 'test',
      leadMetric: 'accuracy',
      accuracy: spread(level),
      macroF1: spread(level - 0.1),
      dev: { accuracy: spread(dev), macroF1: spread(dev - 0.1), loss: 0.5 },
      seconds: 2 * 200 ** random(),
      ...(typeof variant === 'string' ? { name: variant } : variant),
    };
  });
  for (const result of results) {
    const peers = results.filter(({ group }) => group === result.group);
    const mean = result.accuracy.mean - peers[0].accuracy.mean;
    const p = Math.exp(-200 * Math.abs(mean));
    result.isBaseline = result === peers[0];
    result.isWinner = peers.every(({ dev }) => dev && dev.accuracy.mean <= result.dev.accuracy.mean);
    result.versusBaseline = result.isBaseline
      ? null
      : { mean, interval: [mean - 0.012, mean + 0.012], p, adjustedP: Math.min(1, 3 * p) };
  }
  for (const winner of results.filter(({ isWinner }) => isWinner)) {
    const second = results.find((other) => other !== winner && other.group === winner.group);
    if (second) winner.runnerUp = { name: second.name, difference: winner.versusBaseline };
  }
  const { scores, mistakes } = sampleDetails(labels);
  const curves = Array.from({ length: 7 }, (_, seed) => seed < results.length && sampleDetails(['a'], { seed }));
  const details = results.map((_, index) => ({ ...curves[index % 7], scores, mistakes }));
  return { name: 'sample', folder: '', metric: 'accuracy', results, details, unfinished: [], ...rest };
}

export const withSettings = (settings) => ({
  name: Object.entries(settings)
    .map(([key, value]) => `${key.split('.').at(-1)}=${value}`)
    .join(' '),
  settings,
});

/** Every combination of the values. */
export const gridOf = (axes) =>
  Object.entries(axes)
    .reduce(
      (points, [key, values]) => points.flatMap((point) => values.map((value) => ({ ...point, [key]: value }))),
      [{}],
    )
    .map(withSettings);

export const range = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** Three factors in tenths that add up to 1: 36 points. */
export const FACTORS = range(8).flatMap((a) =>
  range(9 - a).map((b) =>
    withSettings({ 'weighting.alpha': a / 10, 'weighting.beta': b / 10, 'weighting.gamma': (10 - a - b) / 10 }),
  ),
);

/** Has every column that a table can have, and names that take several lines. */
export function crowdedExperiment() {
  const means = { accuracy: 0.8, microF1: 0.85, macroF1: 0.7 };
  const scores = Object.fromEntries(Object.entries(means).map(([key, mean]) => [key, spread(mean)]));
  const names = [
    '基线：支持向量机，字符一至三元组',
    'tuned learningRate=0.000347 units=256 dropout=0.35',
    'α=0.6 繁體財經',
  ];
  const shared = {
    ...scores,
    leadMetric: 'microF1',
    levels: [scores, scores, scores],
    allRows: means,
    weights: 102_267_648,
  };
  const variants = names.map((name, at) => ({
    ...shared,
    name,
    parts: { network: means, svm: means },
    dev: { ...scores, accuracy: spread(0.8 + at / 100), loss: 1 },
  }));
  return sampleExperiment(variants, { metric: 'microF1' });
}

/** Has an awkward text wherever a user's text can be. */
export function awkwardExperiment() {
  const variants = AWKWARD.map((name, index) => ({
    name,
    group: AWKWARD[0],
    settings: { [AWKWARD[1]]: AWKWARD[index % 5], [AWKWARD[8]]: AWKWARD[5 + Math.floor(index / 5)] },
  }));
  const unfinished = AWKWARD.map((name) => ({ name, error: name }));
  return sampleExperiment(variants, { labels: AWKWARD, name: AWKWARD[8], unfinished });
}
