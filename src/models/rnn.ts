import { z } from 'zod';
import { defineModel, regularisers, sizeSetting } from './definition.js';

// "Finding Structure in Time", Elman.

export const rnn = defineModel({
  settings: z.strictObject({
    type: z.literal('rnn').describe('The last state of a plain tanh RNN.'),
    units: sizeSetting(128, 'Recurrent units.'),
    ...regularisers,
  }),
  forward(layers, vectors, mask, { units }) {
    return layers.output(layers.lastOverTime(layers.rnn('rnn', vectors, mask, units), mask));
  },
});
