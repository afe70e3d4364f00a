import { z } from 'zod';
import { defineModel, regularisers, sizeSetting } from './definition.js';

// "Convolutional Neural Networks for Sentence Classification", Kim. One channel, and L2 in place of the norm limit.

export const textcnn = defineModel({
  settings: z.strictObject({
    type: z.literal('textcnn').describe('Convolutions of several widths, each pooled to its maximum.'),
    filters: sizeSetting(128, 'Filters of each width.'),
    kernelWidths: z
      .array(z.int().min(1).max(15))
      .min(1, 'needs at least one width')
      .max(8, 'takes at most 8 widths')
      .default([2, 3, 4])
      .describe('Positions that a filter covers, for each convolution.'),
    ...regularisers,
  }),
  forward(layers, vectors, mask, { filters, kernelWidths }) {
    const pooled = kernelWidths.map((kernelWidth, index) =>
      layers.maxOverTime(layers.convolution(`conv${index}`, vectors, filters, kernelWidth), mask),
    );
    return layers.output(layers.tf.relu(layers.tf.concat(pooled, 1)));
  },
});
