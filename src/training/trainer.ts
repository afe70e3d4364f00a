import '@tensorflow/tfjs-layers'; // Registers the gradients of TensorFlow.js.
import * as tf from '@tensorflow/tfjs-core';
import type { Example, Feed } from '../encoders/encoder.js';
import type { Engine, HostTensors, Program, StepFunction, Store, Tensors } from '../engine/engine.js';
import type { Network, Predictor } from '../inference/network.js';
import { putRows, TABLE, takeRows } from '../inference/table.js';
import {
  type AdamCoefficients,
  type AdamState,
  adamCoefficients,
  adamW,
  clippingFactor,
  globalNorm,
} from '../nn/adamw.js';
import { dropoutMask } from '../nn/initialisers.js';
import { crossEntropy } from '../nn/layers.js';
import { mapValues, prefixed, type Weights, zeros } from '../support/arrays.js';
import { randomStream } from '../support/random.js';
import type { TrainingSettings } from './settings.js';

/** All that the steps change. */
export interface TrainerState {
  weights: Weights;
  /** AdamW's two moments, as `first.<weight>` and `second.<weight>`. */
  optimizer: Weights;
}

export interface StepInput {
  examples: Example[];
  /** The index of each example's label. */
  targets: number[];
  /** B: the same for every step, and at least the number of examples. */
  size: number;
  /** Counts from 1. */
  step: number;
  learningRate: number;
}

const PREFIXES: Record<keyof AdamState, string> = { value: '', firstMoment: 'first.', secondMoment: 'second.' };
/** The input that holds the rows of the encoder's table that a step touches. */
const ROWS = 'tableRows';
const LENGTHS_PER_DOUBLING = 8;

export function initialState(weights: Weights): TrainerState {
  const moments = (prefix: string): Weights =>
    prefixed(
      prefix,
      mapValues(weights, ({ shape }) => zeros(shape)),
    );
  return { weights, optimizer: { ...moments(PREFIXES.firstMoment), ...moments(PREFIXES.secondMoment) } };
}

/** Forward, gradients, clipping and AdamW. The table's rows are inputs and outputs; other weights are stored. */
function stepFunction(network: Network, storedNames: string[], clipNorm: number): StepFunction {
  return (inputs, stored) => {
    const all = { ...inputs, ...stored };
    const names = ROWS in inputs ? [...storedNames, ROWS] : storedNames;
    const lossOf = (): tf.Scalar =>
      tf.add(crossEntropy(network.logits(stored, inputs), inputs.targets), network.penalty(stored));
    const { value: loss, grads } = tf.valueAndGrads(lossOf)(names.map((name) => all[name]));
    const gradientNorm = globalNorm(grads);
    const factor = clipNorm > 0 ? clippingFactor(gradientNorm, clipNorm) : 1;

    const outputs: Tensors = { loss, gradientNorm };
    const updates: Tensors = {};
    for (const [index, name] of names.entries()) {
      const before = mapValues(PREFIXES, (prefix) => all[prefix + name]) as AdamState;
      const after = adamW(before, tf.mul(grads[index], factor), inputs as AdamCoefficients<tf.Tensor>);
      for (const [part, prefix] of Object.entries(PREFIXES)) {
        (name === ROWS ? outputs : updates)[prefix + name] = after[part as keyof AdamState];
      }
    }
    return { outputs, updates };
  };
}

/** A network's weights and optimiser, on an engine. */
export class Trainer {
  private readonly program: Program;
  private readonly predictor: Predictor;

  private constructor(
    private readonly network: Network,
    private readonly feed: Feed,
    private readonly settings: TrainingSettings & { seed: number },
    private readonly store: Store,
    private readonly storedNames: string[],
    /** The encoder's table and its moments, or nothing. */
    private readonly tables: Weights,
  ) {
    this.program = store.compile(stepFunction(network, storedNames, settings.clipNorm));
    this.predictor = network.predictor(store);
  }

  static async create(
    network: Network,
    feed: Feed,
    settings: TrainingSettings & { seed: number },
    state: TrainerState,
    engine: Engine,
  ): Promise<Trainer> {
    const [stored, tables]: Weights[] = [{}, {}];
    for (const [name, tensor] of Object.entries({ ...state.weights, ...state.optimizer })) {
      (name.endsWith(TABLE) ? tables : stored)[name] = tensor;
    }
    // Sorted, so that sums over the weights keep their order after a resume.
    const storedNames = Object.keys(state.weights)
      .filter((name) => name !== TABLE)
      .sort();
    return new Trainer(network, feed, settings, await engine.store(stored), storedNames, tables);
  }

  async step({
    examples,
    targets,
    size,
    step,
    learningRate,
  }: StepInput): Promise<{ loss: number; gradientNorm: number }> {
    const { network, tables } = this;
    const shape = network.shapeOf(examples, size, LENGTHS_PER_DOUBLING);
    const { inputs, tableRows } = network.batch(examples, shape, this.feed, tables[TABLE]);
    if (tableRows) {
      for (const prefix of [PREFIXES.firstMoment, PREFIXES.secondMoment]) {
        inputs[prefix + ROWS] = takeRows(tables[prefix + TABLE], tableRows, inputs[ROWS].shape[0]);
      }
    }
    const coefficients = adamCoefficients(step, learningRate, this.settings.weightDecay);
    const outputs = await this.program({
      ...inputs,
      ...this.dropoutMasks(size, step),
      ...mapValues(coefficients, (value) => ({ shape: [], data: Float32Array.of(value) })),
      targets: this.targetMatrix(targets, size),
    });
    if (tableRows) {
      for (const prefix of Object.values(PREFIXES)) putRows(tables[prefix + TABLE], tableRows, outputs[prefix + ROWS]);
    }
    return { loss: outputs.loss.data[0], gradientNorm: outputs.gradientNorm.data[0] };
  }

  probabilities(examples: Example[]): Promise<Float32Array[]> {
    return this.predictor(examples, this.feed, this.tables[TABLE]);
  }

  /** A copy, which later steps leave alone. */
  async state(): Promise<TrainerState> {
    const read = async (prefix: string): Promise<Weights> => {
      const tensors = await this.store.read(this.storedNames.map((name) => prefix + name));
      const table = this.tables[prefix + TABLE];
      return { ...tensors, ...(table && { [prefix + TABLE]: { shape: table.shape, data: table.data.slice() } }) };
    };
    return {
      weights: await read(PREFIXES.value),
      optimizer: { ...(await read(PREFIXES.firstMoment)), ...(await read(PREFIXES.secondMoment)) },
    };
  }

  dispose(): Promise<void> {
    return this.store.dispose();
  }

  private dropoutMasks(size: number, step: number): HostTensors {
    const masks: HostTensors = {};
    for (const [name, { rate, width }] of Object.entries(this.network.model.dropouts)) {
      const input = `dropout.${name}`;
      if (rate > 0) masks[input] = dropoutMask([size, width], rate, randomStream(this.settings.seed, input, step));
    }
    return masks;
  }

  /** [B, C]. It sums to 1 over the real rows, which makes the loss their mean. */
  private targetMatrix(targets: number[], size: number): HostTensors[string] {
    const classes = this.network.labels.length;
    const matrix = zeros([size, classes]);
    for (const [row, target] of targets.entries()) matrix.data[row * classes + target] = 1 / targets.length;
    return matrix;
  }
}
