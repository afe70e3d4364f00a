import { z } from 'zod';

// Kept apart from the models, so that reading a config does not load TensorFlow.js.

const acbilstmSettings = z.strictObject({
  type: z.literal('acbilstm').describe('A convolution, a BiLSTM and cosine attention between the two.'),
  units: z
    .int()
    .min(1)
    .max(2048)
    .default(128)
    .describe('LSTM units each way. The convolution has twice as many filters.'),
  kernelWidth: z.int().min(1).max(15).default(3).describe('Positions that one filter covers.'),
  padding: z
    .enum(['valid', 'same'])
    .default('valid')
    .describe('`valid` pads only a text shorter than a filter. `same` centres a filter on every position.'),
  query: z
    .enum(['summary', 'position'])
    .default('summary')
    .describe("Compare each convolution feature with the BiLSTM's summary of the text, or with its state there."),
  values: z
    .enum(['features', 'states'])
    .default('features')
    .describe("What attention sums: the convolution's features or the BiLSTM's states."),
  scale: z.number().min(0).max(100).default(1).describe('Multiplies the cosines before their softmax.'),
  inputDropout: z.number().min(0).lt(1).default(0).describe("Share of a text's input dimensions dropped in training."),
  dropout: z.number().min(0).lt(1).default(0.5).describe('Share of the text vector dropped in training.'),
  l2: z.number().min(0).default(1e-4).describe("Multiplies the sum of the output layer's squared weights in the loss."),
});

export const modelSettings = z.discriminatedUnion('type', [acbilstmSettings]);

export type AcbilstmSettings = z.output<typeof acbilstmSettings>;
export type ModelSettings = z.output<typeof modelSettings>;
