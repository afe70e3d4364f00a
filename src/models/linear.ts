import { z } from 'zod';
import { defineModel, regularisers } from './definition.js';

export const linear = defineModel({
  settings: z.strictObject({
    type: z.literal('linear').describe('Softmax regression on the mean of the vectors.'),
    ...regularisers,
  }),
  forward(layers, vectors, mask) {
    return layers.output(layers.meanOverTime(vectors, mask));
  },
});
