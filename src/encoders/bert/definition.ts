import { z } from 'zod';
import { UserError } from '../../support/errors.js';
import { cutSetting } from '../../text/settings.js';
import { defineEncoder } from '../definition.js';

export const bertSettings = z.strictObject({
  type: z.literal('bert').describe('A pretrained BERT. The vectors of its frozen layers are cached on disk.'),
  model: z.string().min(1).default('google-bert/bert-base-chinese').describe('A name on the hub, or a folder.'),
  revision: z.string().min(1).optional().describe('A branch, tag or commit on the hub. Left out: `main`.'),
  layers: z.int().min(1).optional().describe('Run only this many of the lowest layers. Left out: all of them.'),
  precision: z
    .enum(['fp32', 'int8'])
    .default('fp32')
    .describe('`int8` is faster on a CPU and changes the vectors slightly. Fully trained layers stay in `fp32`.'),
  trainLayers: z
    .union([z.int().min(0), z.literal('all')])
    .default(0)
    .describe('Fine-tune this many of the top layers. With `all`, the embeddings train too, but for the word table.'),
  adapterRank: z
    .int()
    .min(1)
    .max(256)
    .optional()
    .describe(
      'Train low-rank adapters on those layers, whose own weights stay frozen, in int8 on a CPU. It has its own defaults.',
    ),
  trainWordTable: z
    .boolean()
    .default(false)
    .describe('With all layers training: train the word table too, and apply `dropout` to the embeddings.'),
  learningRate: z.number().positive().default(1e-4).describe("AdamW's peak rate for the top trained layer."),
  layerDecay: z.number().gt(0).max(1).default(0.9).describe("Each trained layer's rate, over that of the one above."),
  warmupShare: z
    .number()
    .min(0)
    .lt(1)
    .default(0.1)
    .describe("Share of the trained layers' steps over which their rate rises."),
  frozenEpochs: z
    .number()
    .min(0)
    .default(0)
    .describe('The model trains alone for this many epochs first. It may be a fraction.'),
  dropout: z.number().min(0).lt(1).default(0.1).describe("Dropout on the trained layers' hidden vectors."),
  attentionDropout: z.number().min(0).lt(1).default(0).describe("Dropout on the trained layers' attention weights."),
  maxTokens: z
    .int()
    .min(3)
    .max(8192)
    .default(128)
    .describe('A longer text is cut. The count includes the special tokens, and both texts of a pair.'),
  cut: cutSetting,
  lowercase: z
    .union([z.literal('auto'), z.boolean()])
    .default('auto')
    .describe('Lower-case before tokenising. `auto` does so where the vocabulary has no capitals.'),
});

export type BertSettings = z.output<typeof bertSettings>;

export const bert = defineEncoder({
  settings: bertSettings,
  open: async (...given) => (await import('./encoder.js')).openBert(...given),
  check({ trainLayers, frozenEpochs }, { epochs }) {
    if (trainLayers === 0 || frozenEpochs < epochs) return;
    throw new UserError(
      `encoder.frozenEpochs is ${frozenEpochs}, so the layers would never train. Keep it under training.epochs, ` +
        `which is ${epochs}.`,
    );
  },
  adapters: {
    setting: 'adapterRank',
    recipe: (_, given) => ({
      'encoder.trainLayers': given('encoder.trainLayers') || 'all',
      'encoder.trainWordTable': false,
      'encoder.learningRate': 1e-3,
      'encoder.layerDecay': 1,
    }),
    countLayers: async (...given) => (await import('./encoder.js')).countBertLayers(...given),
    merge: async (...given) => (await import('./encoder.js')).mergeBert(...given),
  },
  readsRawText: true,
  readsPairs: true,
  tokenizerOnDisk: async ({ encoder }) => (await import('../transformers-layout.js')).tokenizerOnDisk(encoder),
  findPretrained: async (...given) => (await import('./encoder.js')).findBert(...given),
  readPooler: async (...given) => (await import('./encoder.js')).pretrainedPooler(...given),
  openPrompted: async (...given) => (await import('./prompted.js')).openPrompted(...given),
  writeTransformers: async (...given) => (await import('./save-pretrained.js')).savePretrained(...given),
  bundle: async (...given) => (await import('./bundle.js')).bundleBert(...given),
});
