import type { Tensor } from '@tensorflow/tfjs-core';
import type { HostTensor, Weights } from '../support/arrays.js';

export type Device = 'cpu' | 'webgpu' | 'cuda' | 'dml';
/** Of the factors of a matrix product. Sums, weights and all other operations are in fp32. */
export type Precision = 'fp32' | 'bf16';
export type Tensors = Record<string, Tensor>;
export type HostTensors = Record<string, HostTensor>;

/** A pure function of one call's inputs and the stored tensors. `updates` replace the stored tensors of their names, but for int8 ones. */
export type StepFunction = (inputs: Tensors, stored: Tensors) => { outputs: Tensors; updates?: Tensors };

/**
 * Runs a `StepFunction`. It is compiled anew for each set of input shapes, so callers keep to a few.
 * A store takes `Traits.callsInFlight` calls at a time, and runs them in order. Where that is more than one, a call has
 * copied its inputs by the time that it returns its promise.
 */
export type Program = (inputs: HostTensors) => Promise<Weights>;

/** Tensors that stay on the device between calls, once, however many programs use them. */
export interface Store {
  /** `name` says what is being compiled, where that takes long enough to show. */
  compile(fn: StepFunction, name?: string): Program;
  /** The current values. Later steps do not change them. */
  read(names: string[]): Promise<Weights>;
  /** Frees the tensors and every program compiled on them. */
  dispose(): Promise<void>;
}

/** How work is best cut up for an engine. */
export interface Traits {
  /** How many calls may be under way, so that the host prepares the next while the device works. */
  callsInFlight: number;
  /** The tokens in a forward pass that keep the device busy. */
  batchTokens: number;
  /** The largest table of vectors that is worth keeping on the device. The rows of a larger one are sent with each call. */
  tableBytes: number;
  /** Whether inputs, outputs and stored tensors may be in half precision. */
  hasFloat16: boolean;
  /** Whether a program takes seconds to compile, so that padding is cheaper than another shape. */
  compilesSlowly: boolean;
  /** Whether training goes on while a checkpoint is written. On the host, that would only add to the memory in use. */
  savesInBackground: boolean;
}

export interface Engine {
  /** The runtime, its version, the device and the threads: all that the last bits of a result depend on. */
  readonly description: string;
  readonly device: Device;
  readonly precision: Precision;
  readonly traits: Traits;
  /** For an encoder that brings its own runtime. */
  readonly threads: number;
  /** `isFrozen` marks a pretrained encoder that no step trains. The debugging engine still compiles that. */
  store(tensors: HostTensors, options?: { isFrozen: boolean }): Promise<Store>;
}
