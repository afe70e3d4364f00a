import { z } from 'zod';

export const trainingSettings = z.strictObject({
  epochs: z.int().min(1).max(100_000).default(12).describe('Passes over the training rows, at most.'),
  batchSize: z.int().min(1).max(4096).default(64).describe('Rows in one step.'),
  learningRate: z.number().positive().default(1e-3).describe("AdamW's peak rate."),
  schedule: z
    .enum(['cosine', 'linear', 'constant'])
    .default('cosine')
    .describe('How the rate falls towards zero between the warm-up and the last epoch.'),
  warmupShare: z.number().min(0).lt(1).default(0.05).describe('Share of all steps over which the rate rises.'),
  weightDecay: z.number().min(0).max(1).default(0.01).describe("AdamW's decoupled decay. Biases have none."),
  clipNorm: z.number().min(0).default(1).describe('A longer gradient is scaled down to this norm. 0 turns it off.'),
  metric: z.enum(['accuracy', 'macroF1']).default('accuracy').describe('The dev score that picks the best epoch.'),
  patience: z.int().min(0).default(5).describe('Stop after this many epochs with no better dev score. 0 turns it off.'),
  saveEverySteps: z.int().min(1).default(500).describe('Steps between checkpoints. Each best epoch is saved too.'),
  tensorboard: z.boolean().default(false).describe("Log a network's epochs to the run's `tensorboard/` folder."),
});

export type TrainingSettings = z.output<typeof trainingSettings>;
