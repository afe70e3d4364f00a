import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { epochBatches, learningRateAt, stepsPerEpoch } from '../../src/training/schedule.js';
import { trainingSettings } from '../../src/training/settings.js';

const examplesOf = (count, lengthOf = (row) => 1 + ((row * 7) % 20)) =>
  Array.from({ length: count }, (_, row) => ({ units: Array(lengthOf(row)) }));

describe('the batches of an epoch', () => {
  test('hold every row once, in sizes within one of each other and within the batch size', () => {
    const property = fc.property(fc.integer({ min: 1, max: 700 }), fc.integer({ min: 1, max: 130 }), (rows, size) => {
      const batches = epochBatches(examplesOf(rows), size, 0, 1);
      const sizes = batches.map(({ length }) => length);
      expect(batches).toHaveLength(stepsPerEpoch(rows, size));
      expect(batches.flat().sort((a, b) => a - b)).toEqual([...Array(rows).keys()]);
      expect(Math.max(...sizes)).toBeLessThanOrEqual(Math.min(size, Math.min(...sizes) + 1));
    });
    fc.assert(property, { seed: 1, examples: [[129, 128]] });
  });

  test('follow from the seed and the epoch', () => {
    const batches = (seed, epoch) => epochBatches(examplesOf(200), 8, seed, epoch);
    expect(batches(0, 1)).toEqual(batches(0, 1));
    const members = (seed, epoch) => new Set(batches(seed, epoch).map((rows) => String(rows.toSorted())));
    for (const other of [members(1, 1), members(0, 2)]) {
      expect([...members(0, 1)].filter((batch) => other.has(batch)).length).toBeLessThan(5);
    }
  });

  test('need little padding, and do not run from short to long', () => {
    const examples = examplesOf(2000);
    const longest = epochBatches(examples, 16, 0, 1).map((rows) =>
      Math.max(...rows.map((row) => examples[row].units.length)),
    );
    const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
    expect(mean(longest)).toBeLessThan(1.05 * 10.5);
    expect(mean(longest.slice(0, 25))).toBeGreaterThan(7);
  });

  test('mix the rows of a file that is sorted by label', () => {
    const batches = epochBatches(
      examplesOf(6400, () => 5),
      32,
      0,
      1,
    );
    for (const rows of batches) expect(new Set(rows.map((row) => row < 3200)).size).toBe(2);
  });
});

describe('the learning rate', () => {
  const rates = (total, settings) =>
    Array.from({ length: total }, (_, index) =>
      learningRateAt(index + 1, total, trainingSettings.parse({ learningRate: 2, ...settings })),
    );

  test.each([
    ['constant', [1, 2, 2, 2, 2, 2]],
    ['linear', [1, 2, 2, 1.5, 1, 0.5]],
    ['cosine', [1, 2, 2, 1 + Math.SQRT1_2, 1, 1 - Math.SQRT1_2]],
  ])('warms up, and is then %s', (schedule, expected) => {
    expect(rates(6, { schedule, warmupShare: 0.34 })).toEqual(expected.map((rate) => expect.closeTo(rate, 12)));
  });

  test('is above zero at every step and reaches its peak, however short the run', () => {
    const schedules = fc.constantFrom('cosine', 'linear', 'constant');
    const shares = fc.double({ min: 0, max: 0.99, noNaN: true });
    const property = fc.property(fc.integer({ min: 1, max: 40 }), schedules, shares, (total, schedule, warmupShare) => {
      const all = rates(total, { schedule, warmupShare });
      expect(Math.min(...all)).toBeGreaterThan(0);
      expect(Math.max(...all)).toBe(2);
    });
    fc.assert(property, { seed: 1 });
  });
});
