import * as tf from '@tensorflow/tfjs-core';
import { type HostTensor, mapValues, type Weights } from '../support/arrays.js';
import type { HostTensors, Program, StepFunction, Store, Tensors } from './engine.js';

function toTensor({ data, shape }: HostTensor): tf.Tensor {
  return tf.tensor(data instanceof Int8Array ? Int32Array.from(data) : data, shape);
}

function toHost(tensor: tf.Tensor): HostTensor<Float32Array> {
  return { shape: tensor.shape, data: tensor.dataSync<'float32'>() };
}

/** Runs functions operation by operation on the current TensorFlow.js backend. */
export class EagerStore implements Store {
  private readonly stored: Tensors;

  constructor(tensors: HostTensors) {
    this.stored = mapValues(tensors, toTensor);
  }

  compile(fn: StepFunction): Program {
    return async (inputs) => {
      let results: Weights = {};
      const updated = tf.tidy(() => {
        const { outputs, updates = {} } = fn(mapValues(inputs, toTensor), this.stored);
        results = mapValues(outputs, toHost);
        return mapValues(updates, (update) => tf.clone(update));
      });
      for (const [name, tensor] of Object.entries(updated)) {
        this.stored[name].dispose();
        this.stored[name] = tensor;
      }
      return results;
    };
  }

  async read(names: string[]): Promise<Weights> {
    return Object.fromEntries(names.map((name) => [name, toHost(this.stored[name])]));
  }

  async dispose(): Promise<void> {
    tf.dispose(this.stored);
  }
}
