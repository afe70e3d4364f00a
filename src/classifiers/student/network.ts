// A perceptron with one hidden layer, over sparse rows. Plain loops: a row touches a few dozen of the N n-grams.

import type { SparseRows } from '../../features/sparse-rows.js';
import { uniform } from '../../nn/initialisers.js';
import { type HostTensor, zeros } from '../../support/arrays.js';
import type { Random } from '../../support/random.js';
import type { Output } from './outputs.js';

/** `hidden.kernel` is [N, D], and `output.kernel` [C, D]. */
export type StudentWeights = Record<`${'hidden' | 'output'}.${'kernel' | 'bias'}`, HostTensor<Float32Array>>;

/** Every row moves the biases and the output layer, so they take this share of the rate of an n-gram. */
const DENSE_RATE_SHARE = 0.005;

/** The n-grams start at zero, so a rare one adds no noise. The bias starts above it, so that every unit learns. */
export function firstWeights(ngrams: number, units: number, outputBias: Float32Array, random: Random): StudentWeights {
  const classes = outputBias.length;
  return {
    'hidden.kernel': zeros([ngrams, units]),
    'hidden.bias': { shape: [units], data: new Float32Array(units).fill(0.1) },
    'output.kernel': uniform([classes, units], 1 / Math.sqrt(units), random),
    'output.bias': { shape: [classes], data: outputBias },
  };
}

export class StudentNetwork {
  private readonly hidden: Float64Array;
  private readonly logits: Float64Array;
  private readonly hiddenSteps: Float64Array;

  constructor(
    readonly weights: StudentWeights,
    private readonly output: Output,
  ) {
    this.hidden = new Float64Array(weights['hidden.bias'].data.length);
    this.hiddenSteps = new Float64Array(this.hidden.length);
    this.logits = new Float64Array(weights['output.bias'].data.length);
  }

  /** [C] for each row. */
  logitsOf({ starts, columns, values }: SparseRows): Float64Array[] {
    return Array.from({ length: starts.length - 1 }, (_, row) =>
      this.forward(columns, values, starts[row], starts[row + 1]).slice(),
    );
  }

  /** [D] for each row. */
  hiddenOf({ starts, columns, values }: SparseRows): Float32Array[] {
    return Array.from({ length: starts.length - 1 }, (_, row) => {
      this.forward(columns, values, starts[row], starts[row + 1]);
      return Float32Array.from(this.hidden);
    });
  }

  /** One step of gradient descent on the first `size` entries. Returns the cross-entropy with `target`, before it. */
  step(columns: Int32Array, values: Float32Array, size: number, target: Float32Array, rate: number): number {
    const { hidden, hiddenSteps, weights } = this;
    const answers = this.forward(columns, values, 0, size);
    const loss = this.output.activate(answers, target);
    const width = hidden.length;

    const kernel = weights['output.kernel'].data;
    hiddenSteps.fill(0);
    for (let label = 0; label < answers.length; label++) {
      const step = rate * (target[label] - answers[label]);
      weights['output.bias'].data[label] += DENSE_RATE_SHARE * step;
      for (let unit = 0, at = label * width; unit < width; unit++, at++) {
        hiddenSteps[unit] += step * kernel[at];
        kernel[at] += DENSE_RATE_SHARE * step * hidden[unit];
      }
    }
    const [table, bias] = [weights['hidden.kernel'].data, weights['hidden.bias'].data];
    for (let unit = 0; unit < width; unit++) {
      if (hidden[unit] === 0) hiddenSteps[unit] = 0;
      bias[unit] += DENSE_RATE_SHARE * hiddenSteps[unit];
    }
    for (let entry = 0; entry < size; entry++) {
      const value = values[entry];
      for (let unit = 0, at = columns[entry] * width; unit < width; unit++, at++)
        table[at] += value * hiddenSteps[unit];
    }
    return loss;
  }

  /** The result is overwritten by the next call. */
  private forward(columns: Int32Array, values: Float32Array, start: number, end: number): Float64Array {
    const { hidden, logits, weights } = this;
    const width = hidden.length;
    const [table, kernel] = [weights['hidden.kernel'].data, weights['output.kernel'].data];
    hidden.set(weights['hidden.bias'].data);
    for (let entry = start; entry < end; entry++) {
      const value = values[entry];
      for (let unit = 0, at = columns[entry] * width; unit < width; unit++, at++) hidden[unit] += value * table[at];
    }
    for (let unit = 0; unit < width; unit++) hidden[unit] = Math.max(hidden[unit], 0);
    for (let label = 0; label < logits.length; label++) {
      let sum = weights['output.bias'].data[label];
      for (let unit = 0, at = label * width; unit < width; unit++, at++) sum += hidden[unit] * kernel[at];
      logits[label] = sum;
    }
    return logits;
  }
}
