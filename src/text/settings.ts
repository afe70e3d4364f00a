import { z } from 'zod';
import { pathSetting } from '../support/settings.js';
import type { Cut } from './cut.js';

export const segmenterSetting = z
  .enum(['jieba', 'nodejieba', 'english'])
  .default('jieba')
  .describe(
    'What finds words: for Chinese, jieba (always installed) or the optional nodejieba; or the rules for english.',
  );

export const cutSetting = z
  .enum(['head', 'head-tail'] satisfies Cut[])
  .default('head')
  .describe('What a longer text keeps: its first tokens, or a quarter from its start and the rest from its end.');

export const textSettings = z.strictObject({
  stopWords: z
    .union([z.enum(['none', 'paper', 'english']), z.array(pathSetting())], {
      error: 'expected none, paper, english or a list of files, such as [stopwords.txt]',
    })
    .default('none')
    .describe('Words to drop: none, paper (the HIT, SCU and Baidu lists), english, or files with one word a line.'),
  keywords: z
    .int()
    .min(1)
    .optional()
    .describe('Of the other words, keep only this many, the most frequent in the training texts. Left out: all.'),
  dropStopWords: z
    .enum(['after', 'before'])
    .default('after')
    .describe('Whether stop words and punctuation go after the encoder has read them, or before it, as in the paper.'),
  dropPunctuation: z.boolean().default(true).describe('Drop punctuation and symbols. Emoji stay.'),
  unit: z
    .enum(['word', 'token'])
    .default('token')
    .describe('What one position of the network is: a word (the mean of its tokens) or a token.'),
  hmm: z
    .boolean()
    .default(false)
    .describe("Join characters into words that jieba's dictionary lacks. Such words get no part of speech."),
  maxCharacters: z
    .int()
    .min(1)
    .max(1_000_000)
    .default(20_000)
    .describe('Words are looked for in this many characters from the start of a text.'),
});

const normalize = z
  .enum(['none', 'l2', 'mean'])
  .default('mean')
  .describe("Scale of a text's weights: as computed (none), length 1 (l2) or mean 1 (mean).");

function factor(initial: number, words: string): z.ZodDefault<z.ZodNumber> {
  return z.number().min(0).max(1).default(initial).describe(`Factor for ${words}.`);
}

const itfIdf = z.strictObject({
  type: z.literal('itf-idf').describe('TF-IDF times a factor for the part of speech.'),
  alpha: factor(0.6, 'nouns, verbs, abbreviations and Chinese words outside the dictionary'),
  beta: factor(0.3, 'adjectives and adverbs'),
  gamma: factor(0.1, 'all other words'),
  normalize,
  english: z.enum(['alpha', 'gamma']).default('gamma').describe('The factor that words in Latin letters take.'),
});

export const weightingSettings = z.discriminatedUnion('type', [
  itfIdf,
  itfIdf.omit({ normalize: true }).extend({
    type: z
      .literal('ptf-idf')
      .describe("For sums of word vectors: a text's TF-IDF is scaled to length 1 first, and the factors apply after."),
    gamma: factor(0.2, 'all other words'),
  }),
  z.strictObject({ type: z.literal('tf-idf').describe('TF-IDF alone.'), normalize }),
  z.strictObject({ type: z.literal('none').describe('Every word weighs 1.') }),
]);

export interface TextPipelineSettings {
  segmenter: z.infer<typeof segmenterSetting>;
  text: z.infer<typeof textSettings>;
  weighting: z.infer<typeof weightingSettings>;
  encoder?: { cut?: Cut };
  /** Not a setting: a trained model has it from its record, so that its exported graph takes pairs. */
  isPairs?: boolean;
}
