import { expect, test } from 'vitest';
import { train } from '../../src/index.js';
import { hasCorpora, scratchFolder } from '../support/helpers.js';

// The figures are those of scikit-learn 1.9's LinearSVC on the same splits: see docs/reference/models.md.
test.skipIf(!hasCorpora).each([
  ['character', 97.46, 97.52],
  ['word', 95.53, 95.61],
])("an SVM on Fudan's %ss is within 0.5 points of scikit-learn's", async (unit, accuracy, macroF1) => {
  const mean = { accuracy: 0, macroF1: 0 };
  for (const seed of [0, 1, 2, 3, 4]) {
    const set = [`model.unit=${unit}`, `data.splitSeed=${seed}`];
    const { test: scores } = await train({ config: 'fudan-svm.yaml', set, out: scratchFolder() });
    for (const name of Object.keys(mean)) mean[name] += (100 * scores[name]) / 5;
  }
  expect(Math.abs(mean.accuracy - accuracy)).toBeLessThan(0.5);
  expect(Math.abs(mean.macroF1 - macroF1)).toBeLessThan(0.5);
});
