import * as tf from '@tensorflow/tfjs-core';
import type { Tensors } from '../engine/engine.js';
import { convolve } from '../nn/convolution.js';
import { lecun } from '../nn/initialisers.js';
import { cosine, selu, softmaxOverTime } from '../nn/layers.js';
import { lstm } from '../nn/lstm.js';
import { type Weights, zeros } from '../support/arrays.js';
import type { Random } from '../support/random.js';
import type { Model, ModelInput, ModelSize } from './model.js';
import type { AcbilstmSettings } from './settings.js';

// 《基于改进词性信息和ACBiLSTM的短文本分类》, 朱向其, 张忠林, 李林川, 马海云. What the paper leaves open is a
// setting: docs/model.md lists our readings. H is `units`, and F = 2H is the number of filters.

const DIRECTIONS = ['forward', 'backward'];

export function acbilstm(settings: AcbilstmSettings, { width, classes }: ModelSize): Model {
  const { units, kernelWidth } = settings;
  const filters = 2 * units;

  function initialWeights(streamFor: (name: string) => Random): Weights {
    const weights: Weights = {};
    const kernel = (name: string, shape: number[]): void => {
      weights[name] = lecun(shape, streamFor(name));
    };
    kernel('conv.kernel', [kernelWidth, width, filters]);
    weights['conv.bias'] = zeros([filters]);
    for (const direction of DIRECTIONS) {
      kernel(`${direction}.kernel`, [filters, 4 * units]);
      kernel(`${direction}.recurrentKernel`, [units, 4 * units]);
      weights[`${direction}.bias`] = zeros([4 * units]);
      weights[`${direction}.bias`].data.fill(1, units, 2 * units); // The forget gate starts open.
    }
    kernel('output.kernel', [filters, classes]);
    weights['output.bias'] = zeros([classes]);
    return weights;
  }

  /** [T, B, D] -> features [T', B, F] and their mask [T', B, 1]. */
  function convolution(weights: Tensors, vectors: tf.Tensor3D, mask: tf.Tensor3D): [tf.Tensor3D, tf.Tensor3D] {
    const spare = settings.padding === 'same' ? kernelWidth - 1 : 0;
    const padding: [number, number] = [Math.floor(spare / 2), Math.ceil(spare / 2)];
    const features = selu(convolve(vectors, weights['conv.kernel'], weights['conv.bias'], { padding }));
    if (settings.padding === 'same') return [features, mask];
    // A window counts if its last position is real. The first always does, which pads a text shorter than a window.
    const first = tf.slice(mask, 0, 1);
    return [features, mask.shape[0] > kernelWidth ? tf.concat([first, tf.slice(mask, kernelWidth)]) : first];
  }

  /** The state of each direction after it has read the whole text: two of [T', B, H] -> [B, 2H]. */
  function summary([forward, backward]: tf.Tensor3D[], mask: tf.Tensor3D): tf.Tensor {
    const end = tf.zerosLike(tf.slice(mask, 0, 1));
    const isLast = tf.sub(mask, tf.slice(tf.concat([mask, end]), 1));
    return tf.concat([tf.sum(tf.mul(forward, isLast), 0), tf.reshape(tf.slice(backward, 0, 1), [-1, units])], 1);
  }

  function forward(weights: Tensors, input: ModelInput): tf.Tensor2D {
    const [features, mask] = convolution(weights, input.dropout('input', input.vectors), input.mask);
    const directions = DIRECTIONS.map((direction) => {
      const [kernel, recurrentKernel, bias] = ['kernel', 'recurrentKernel', 'bias'].map(
        (part) => weights[`${direction}.${part}`],
      );
      return lstm({ kernel, recurrentKernel, bias }, features, mask, direction === 'backward');
    });
    const states = tf.concat(directions, 2); // [T', B, 2H]
    const query = settings.query === 'summary' ? summary(directions, mask) : states;
    const attention = softmaxOverTime(tf.mul(cosine(features, query), settings.scale), mask); // [T', B, 1]
    const text = tf.sum(tf.mul(settings.values === 'features' ? features : states, attention), 0); // [B, F]
    return tf.add(tf.matMul(input.dropout('text', text), weights['output.kernel']), weights['output.bias']);
  }

  return {
    minLength: settings.padding === 'valid' ? kernelWidth : 1,
    dropouts: { input: { rate: settings.inputDropout, width }, text: { rate: settings.dropout, width: filters } },
    initialWeights,
    forward,
    penalty: (weights): tf.Scalar => tf.mul(tf.sum(tf.square(weights['output.kernel'])), settings.l2),
  };
}
