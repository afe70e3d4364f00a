import { z } from 'zod';
import { MASK } from '../../encoders/prompted.js';

/** The first blank draws out an opinion and the others a topic. */
const PROMPT = `。真是${MASK}${MASK}！所属分类：${MASK}${MASK}>${MASK}${MASK}。`;

export const promptSettings = z.strictObject({
  type: z
    .literal('prompt')
    .describe(
      "For few labels or none: a ridge classifier on frozen BERT's vectors of the text and of the blanks in a prompt. " +
        'It ignores `text`, `weighting` and `training`.',
    ),
  prompt: z
    .string()
    .max(1000)
    .refine((prompt) => prompt.includes(MASK), `needs a blank, written ${MASK}`)
    .default(PROMPT)
    .describe(`Follows every text. Each run of \`${MASK}\` is a blank.`),
});

export type PromptSettings = z.output<typeof promptSettings>;
