import * as tf from '@tensorflow/tfjs-core';

// "Decoupled Weight Decay Regularization", Loshchilov and Hutter, with PyTorch's defaults.
// The moments are kept as decayed sums, without the factors (1 - β). Those go into the step's coefficients, which
// saves two passes over every weight.

const BETA1 = 0.9;
const BETA2 = 0.999;
const EPSILON = 1e-8;

export type AdamState = Record<'value' | 'firstMoment' | 'secondMoment', tf.Tensor>;

export type AdamCoefficients<T> = Record<'stepSize' | 'epsilon' | 'retained', T>;

/** The numbers that change from step to step. `step` counts from 1. */
export function adamCoefficients(step: number, learningRate: number, weightDecay: number): AdamCoefficients<number> {
  const first = (1 - BETA1) / (1 - BETA1 ** step);
  const second = Math.sqrt((1 - BETA2) / (1 - BETA2 ** step));
  return {
    stepSize: (learningRate * first) / second,
    epsilon: EPSILON / second,
    retained: 1 - learningRate * weightDecay,
  };
}

/** Vectors, which are biases and scales, do not decay. */
export function adamW(state: AdamState, gradient: tf.Tensor, coefficients: AdamCoefficients<tf.Tensor>): AdamState {
  const firstMoment = tf.add(tf.mul(state.firstMoment, BETA1), gradient);
  const secondMoment = tf.add(tf.mul(state.secondMoment, BETA2), tf.square(gradient));
  const direction = tf.div(firstMoment, tf.add(tf.sqrt(secondMoment), coefficients.epsilon));
  const decayed = state.value.rank > 1 ? tf.mul(state.value, coefficients.retained) : state.value;
  return { value: tf.sub(decayed, tf.mul(direction, coefficients.stepSize)), firstMoment, secondMoment };
}

export function globalNorm(gradients: tf.Tensor[]): tf.Scalar {
  return tf.sqrt(tf.sum(tf.stack(gradients.map((gradient) => tf.sum(tf.square(gradient))))));
}

/** What to multiply gradients of this norm by, so that it is at most `limit`. */
export function clippingFactor(norm: tf.Scalar, limit: number): tf.Scalar {
  return tf.minimum(tf.div(limit, tf.add(norm, 1e-6)), 1);
}
