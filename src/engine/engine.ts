import type { Tensor } from '@tensorflow/tfjs-core';
import type { HostTensor, Weights } from '../support/arrays.js';

export type Device = 'cpu' | 'webgpu' | 'cuda' | 'dml';
export type Tensors = Record<string, Tensor>;
export type HostTensors = Record<string, HostTensor>;

/** A pure function of one call's inputs and the stored tensors. `updates` replace the stored tensors of their names. */
export type StepFunction = (inputs: Tensors, stored: Tensors) => { outputs: Tensors; updates?: Tensors };

/**
 * Runs a `StepFunction`. It is compiled anew for each set of input shapes, so callers keep to a few.
 * One call on a store must end before the next begins.
 */
export type Program = (inputs: HostTensors) => Promise<Weights>;

/** Tensors that stay on the device between calls, once, however many programs use them. */
export interface Store {
  compile(fn: StepFunction): Program;
  /** The current values. Later steps do not change them. */
  read(names: string[]): Promise<Weights>;
  /** Frees the tensors and every program compiled on them. */
  dispose(): Promise<void>;
}

export interface Engine {
  /** The runtime, its version, the device and the threads: all that the last bits of a result depend on. */
  readonly description: string;
  readonly device: Device;
  /** For an encoder that brings its own runtime. */
  readonly threads: number;
  store(tensors: HostTensors): Promise<Store>;
}
