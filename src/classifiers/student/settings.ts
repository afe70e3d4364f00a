import { z } from 'zod';

/** Where learning from a teacher wants another value than learning from labels. */
export const DISTILLING_DEFAULTS = { minCount: 3 } as const;

export const studentSettings = z.strictObject({
  type: z
    .literal('student')
    .describe(
      'One hidden layer over the TF-IDF of character n-grams: the model that `distill` trains. It ignores ' +
        '`encoder`, `weighting`, `training` and, but for `maxCharacters`, `text`.',
    ),
  maxNgram: z.int().min(1).max(5).default(3).describe('The longest n-gram, in characters.'),
  minCount: z
    .int()
    .min(1)
    .default(2)
    .describe(
      `An n-gram is kept if this many texts have it. The default of \`distill\` is ${DISTILLING_DEFAULTS.minCount}.`,
    ),
  units: z
    .int()
    .min(1)
    .max(256)
    .optional()
    .describe('Of the hidden layer. Left out: 32 for every 16 classes or part of that, up to 128.'),
  inputDropout: z.number().min(0).lt(1).default(0.1).describe("Share of a text's n-grams that each step leaves out."),
  epochs: z.int().min(1).max(1000).default(10).describe('Passes over the texts.'),
  learningRate: z
    .number()
    .positive()
    .optional()
    .describe(
      'The first rate of gradient descent, which falls to zero. Left out: 1.5 × √classes / ⁴√texts, at most 2, and at ' +
        'least 0.3, or 0.4 in `distill`.',
    ),
});

export type StudentSettings = z.output<typeof studentSettings>;

/**
 * The settings, with those left out chosen for the lessons. Many classes crowd a narrow layer, and with few texts in each
 * an n-gram gets few steps, which must then be long. docs/reference/models.md says how the numbers were chosen.
 */
export function sizedFor(
  model: StudentSettings,
  { classes, texts, hasTeacher }: { classes: number; texts: number; hasTeacher: boolean },
): Required<StudentSettings> {
  const rate = Math.round((15 * Math.sqrt(classes)) / texts ** 0.25) / 10;
  return {
    ...model,
    units: model.units ?? Math.min(32 * Math.ceil(classes / 16), 128),
    learningRate: model.learningRate ?? Math.min(Math.max(rate, hasTeacher ? 0.4 : 0.3), 2),
  };
}
