import type { Tensor, Tensor2D, Tensor3D } from '@tensorflow/tfjs-core';
import { z } from 'zod';
import { defineModel, kernelWidthSetting, sizeSetting } from './definition.js';
import type { Layers } from './layers.js';

// 《基于改进词性信息和ACBiLSTM的短文本分类》, 朱向其, 张忠林, 李林川, 马海云. What the paper leaves open is a
// setting: docs/reference/models.md lists our readings. H is `units`, and F = 2H is the number of filters.

/** The mask of an unpadded convolution. A window counts if its last position is real, and the first always does. */
function windowMask({ tf }: Layers, mask: Tensor3D, kernelWidth: number): Tensor3D {
  const first = tf.slice(mask, 0, 1);
  return mask.shape[0] > kernelWidth ? tf.concat([first, tf.slice(mask, kernelWidth)]) : first;
}

export const acbilstm = defineModel({
  settings: z.strictObject({
    type: z.literal('acbilstm').describe('A convolution, a BiLSTM and cosine attention between the two.'),
    units: sizeSetting(128, 'LSTM units each way. The convolution has twice as many filters.'),
    kernelWidth: kernelWidthSetting,
    padding: z
      .enum(['valid', 'same'])
      .default('same')
      .describe('`valid` pads only a text shorter than a filter. `same` centres a filter on every position.'),
    query: z
      .enum(['summary', 'position'])
      .default('position')
      .describe("Compare each convolution feature with the BiLSTM's summary of the text, or with its state there."),
    values: z
      .enum(['features', 'states'])
      .default('features')
      .describe("What attention sums: the convolution's features or the BiLSTM's states."),
    scale: z.number().min(0).max(100).default(5).describe('Multiplies the cosines before their softmax.'),
    without: z.enum(['cnn', 'bilstm', 'attention']).optional().describe('A part to leave out, for an ablation.'),
  }),
  minLength: ({ padding, kernelWidth }) => (padding === 'valid' ? kernelWidth : 1),
  forward(layers, vectors, mask, settings) {
    const { tf } = layers;
    const { units, kernelWidth, padding, without } = settings;
    const attend = (keys: Tensor, query: Tensor, values: Tensor, isReal: Tensor3D): Tensor2D => {
      const attention = layers.attention(tf.mul(layers.cosine(keys, query), settings.scale), isReal); // [T', B, 1]
      return layers.output(tf.sum(tf.mul(values, attention), 0));
    };
    if (without === 'cnn') {
      const { states, summary } = layers.bilstm(vectors, mask, units);
      return attend(states, summary, states, mask);
    }
    const features = layers.selu(layers.convolution('conv', vectors, 2 * units, kernelWidth, padding)); // [T', B, F]
    const isReal = padding === 'same' ? mask : windowMask(layers, mask, kernelWidth);
    if (without === 'bilstm') return attend(features, layers.meanOverTime(features, isReal), features, isReal);
    const { states, summary } = layers.bilstm(features, isReal, units);
    if (without === 'attention') return layers.output(summary);
    const query = settings.query === 'summary' ? summary : states;
    return attend(features, query, settings.values === 'features' ? features : states, isReal);
  },
});
