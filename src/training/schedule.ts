import type { Example } from '../encoders/encoder.js';
import { shortestFirst } from '../inference/batches.js';
import { randomStream, shuffled } from '../support/random.js';
import type { TrainingSettings } from './settings.js';

/** Rows are sorted by length within this many batches: enough to leave little padding, and still mixed anew each epoch. */
const BATCHES_SORTED_TOGETHER = 64;

export function stepsPerEpoch(rows: number, batchSize: number): number {
  return Math.ceil(rows / batchSize);
}

/** The row indices of each step. Sizes differ by at most one, so no step rests on a few left-over rows. */
export function epochBatches(examples: Example[], batchSize: number, seed: number, epoch: number): number[][] {
  const random = randomStream(seed, 'order', epoch);
  const order = shuffled([...examples.keys()], random);
  const steps = stepsPerEpoch(examples.length, batchSize);
  const startOf = (step: number): number => Math.floor((step * examples.length) / steps);
  const batches: number[][] = [];
  for (let first = 0; first < steps; first += BATCHES_SORTED_TOGETHER) {
    const last = Math.min(first + BATCHES_SORTED_TOGETHER, steps);
    const pool = shortestFirst(order.slice(startOf(first), startOf(last)), examples);
    for (let step = first; step < last; step++) batches.push(pool.splice(0, startOf(step + 1) - startOf(step)));
  }
  return shuffled(batches, random);
}

/** `step` counts from 1. The rate is above zero at every step. */
export function learningRateAt(step: number, totalSteps: number, settings: TrainingSettings): number {
  const warmupSteps = Math.floor(settings.warmupShare * totalSteps);
  if (step <= warmupSteps) return (settings.learningRate * step) / warmupSteps;
  const done = (step - warmupSteps - 1) / (totalSteps - warmupSteps);
  const factor = { cosine: (1 + Math.cos(Math.PI * done)) / 2, linear: 1 - done, constant: 1 }[settings.schedule];
  return settings.learningRate * factor;
}
