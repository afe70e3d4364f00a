import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { errorCode, errorMessage, UserError } from '../../support/errors.js';
import { inSegment } from './segments.js';

/** A normalizer or pre-tokenizer of tokenizer.json. Its other keys depend on its type. */
export interface Stage {
  type: string;
  [key: string]: unknown;
}

const addedToken = z.object({
  content: z.string().min(1),
  normalized: z.boolean().default(false),
  single_word: z.boolean().default(false),
  lstrip: z.boolean().default(false),
  rstrip: z.boolean().default(false),
});
export type AddedToken = z.infer<typeof addedToken> & { id: number };

const stage = z.looseObject({ type: z.string() });
const templateItem = z.object({ id: z.string(), type_id: z.int().default(0) }).optional();
const template = z.array(z.object({ SpecialToken: templateItem, Sequence: templateItem }));
const postProcessor = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('TemplateProcessing'),
    single: template,
    pair: template.default([]),
    special_tokens: z.record(z.string(), z.object({ ids: z.array(z.int()) })),
  }),
  z.object({
    type: z.literal(['BertProcessing', 'RobertaProcessing']),
    cls: z.tuple([z.string(), z.int()]),
    sep: z.tuple([z.string(), z.int()]),
  }),
]);

const tokenizerJson = z.object({
  added_tokens: z.array(addedToken.extend({ id: z.int() })).default([]),
  normalizer: stage.nullish(),
  pre_tokenizer: stage.nullish(),
  post_processor: postProcessor.nullish(),
  model: z.object({
    type: z.string().optional(),
    // Checking 250,000 entries one by one would double the time to load.
    vocab: z.custom<Record<string, number> | [string, number][]>((value) => value instanceof Object),
    merges: z.unknown().optional(),
    byte_fallback: z.boolean().optional(),
    unk_id: z.int().nullish(),
    unk_token: z.string().nullish(),
    continuing_subword_prefix: z.string().nullish(),
    max_input_chars_per_word: z.int().optional(),
  }),
});
export type ModelDescription = z.infer<typeof tokenizerJson>['model'];

const tokenName = z.union([z.string(), addedToken.transform((token) => token.content)]).nullish();
const tokenizerConfig = z.object({
  do_lower_case: z.boolean().nullish(),
  model_max_length: z.number().positive().optional().catch(undefined),
  strip_accents: z.boolean().nullish(),
  tokenize_chinese_chars: z.boolean().nullish(),
  added_tokens_decoder: z.record(z.string(), addedToken).default({}),
  unk_token: tokenName,
  cls_token: tokenName,
  sep_token: tokenName,
  pad_token: tokenName,
  mask_token: tokenName,
});
type TokenizerConfig = z.infer<typeof tokenizerConfig>;

/** A tokenizer as its files describe it. */
export interface TokenizerDescription {
  /** The file to name in messages. */
  path: string;
  addedTokens: AddedToken[];
  normalizers: Stage[];
  preTokenizers: Stage[];
  model: ModelDescription;
  /** The ids that go before and after a text's own. */
  opening: number[];
  closing: number[];
  pair: PairLayout;
}

/** The ids around the two texts of a pair, each as `inSegment` gives it, and the segment of the second text. */
export interface PairLayout {
  opening: number[];
  middle: number[];
  closing: number[];
  segment: number;
}

async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return new TextDecoder().decode(await readFile(path));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw new UserError(`Cannot read ${path}: ${errorMessage(error)}`, { cause: error });
  }
}

function parse<Shape>(path: string, text: string, schema: z.ZodType<Shape>): Shape {
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const reason =
      error instanceof z.ZodError
        ? `${error.issues[0].path.join('.')}: ${error.issues[0].message}`
        : errorMessage(error);
    throw new UserError(
      `${path} is damaged, or not a BERT tokenizer's (${reason}). Download it again, or choose another encoder.model.`,
      { cause: error },
    );
  }
}

function flatten(root: Stage | null | undefined): Stage[] {
  if (!root) return [];
  return root.type === 'Sequence' ? ((root.normalizers ?? root.pretokenizers) as Stage[]).flatMap(flatten) : [root];
}

/** As in Python's `transformers`, tokenizer_config.json has the last word on BERT's normalizer. */
function configure(normalizer: Stage, config: TokenizerConfig): Stage {
  if (normalizer.type !== 'BertNormalizer') return normalizer;
  return {
    ...normalizer,
    lowercase: config.do_lower_case ?? normalizer.lowercase,
    strip_accents: config.strip_accents ?? normalizer.strip_accents,
    handle_chinese_chars: config.tokenize_chinese_chars ?? normalizer.handle_chinese_chars,
  };
}

type Framing = Pick<TokenizerDescription, 'opening' | 'closing' | 'pair'>;

function bertFraming(cls: number, sep: number): Framing {
  const pair = { opening: [cls], middle: [sep], closing: [inSegment(1, sep)], segment: 1 };
  return { opening: [cls], closing: [sep], pair };
}

function framing(processor: z.infer<typeof postProcessor> | null | undefined): Framing {
  if (!processor) return { opening: [], closing: [], pair: { opening: [], middle: [], closing: [], segment: 1 } };
  if (processor.type !== 'TemplateProcessing') {
    const [[, cls], [, sep]] = [processor.cls, processor.sep];
    const robertas = { opening: [cls], middle: [sep, sep], closing: [sep], segment: 0 };
    return { ...bertFraming(cls, sep), ...(processor.type === 'RobertaProcessing' && { pair: robertas }) };
  }
  /** The ids before, between and after the texts. */
  const runsOf = (items: z.infer<typeof template>): number[][] => {
    const runs: number[][] = [[]];
    for (const { SpecialToken: token } of items) {
      if (!token) runs.push([]);
      else
        runs.at(-1)?.push(...(processor.special_tokens[token.id]?.ids ?? []).map((id) => inSegment(token.type_id, id)));
    }
    return runs;
  };
  const [opening, closing = []] = runsOf(processor.single);
  const [before, middle = [], after = []] = runsOf(processor.pair);
  const segment = processor.pair.findLast((item) => item.Sequence)?.Sequence?.type_id ?? 1;
  return { opening, closing, pair: { opening: before, middle, closing: after, segment } };
}

function fromTokenizerJson(path: string, text: string, config: TokenizerConfig): TokenizerDescription {
  const json = parse(path, text, tokenizerJson);
  return {
    path,
    addedTokens: json.added_tokens,
    normalizers: flatten(json.normalizer).map((normalizer) => configure(normalizer, config)),
    preTokenizers: flatten(json.pre_tokenizer),
    model: json.model,
    ...framing(json.post_processor),
  };
}

function fromVocabulary(path: string, text: string, config: TokenizerConfig): TokenizerDescription {
  // A token's id is its line's number, so no line is skipped. Nor trimmed: U+2028 is a token of bert-base-chinese.
  const lines = text.replace(/[\r\n]+$/, '').split(/\r\n?|\n/);
  const vocab: Record<string, number> = Object.create(null);
  for (const [id, token] of lines.entries()) vocab[token] = id;

  const unknown = config.unk_token ?? '[UNK]';
  const required = [unknown, config.cls_token ?? '[CLS]', config.sep_token ?? '[SEP]'];
  const missing = required.find((token) => !(token in vocab));
  if (missing) {
    throw new UserError(`${path} has no line ${missing}. Use the model's own vocab.txt: UTF-8, one token a line.`);
  }
  const special = [...required, config.pad_token ?? '[PAD]', config.mask_token ?? '[MASK]'];
  // Python lower-cases unless it is told not to. That would be wrong for a vocabulary with the whole capital alphabet.
  const lowercase = ![...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'].every((letter) => letter in vocab);
  return {
    path,
    addedTokens: [
      ...Object.entries(config.added_tokens_decoder).map(([id, token]) => ({ ...token, id: Number(id) })),
      ...special
        .filter((content) => content in vocab)
        .map((content) => ({ ...addedToken.parse({ content }), id: vocab[content] })),
    ],
    normalizers: [
      configure({ type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase }, config),
    ],
    preTokenizers: [{ type: 'BertPreTokenizer' }],
    model: { vocab, unk_token: unknown },
    ...bertFraming(vocab[required[1]], vocab[required[2]]),
  };
}

async function readConfig(folder: string): Promise<TokenizerConfig> {
  const path = join(folder, 'tokenizer_config.json');
  return parse(path, (await readIfPresent(path)) ?? '{}', tokenizerConfig);
}

/** How Python's `transformers` reads texts with these files, even where that suits the vocabulary badly. */
export async function tokenizerDefaults(folder: string): Promise<{ lowercase: boolean; maxTokens?: number }> {
  const [config, { normalizers }] = [await readConfig(folder), await describeTokenizer(folder)];
  const has = (wanted: string): boolean => normalizers.some(({ type }) => type === wanted);
  return {
    lowercase: has('BertNormalizer') ? (config.do_lower_case ?? true) : has('Lowercase'),
    maxTokens: config.model_max_length,
  };
}

export async function describeTokenizer(folder: string): Promise<TokenizerDescription> {
  const config = await readConfig(folder);
  for (const [name, describe] of [
    ['tokenizer.json', fromTokenizerJson],
    ['vocab.txt', fromVocabulary],
  ] as const) {
    const path = join(folder, name);
    const text = await readIfPresent(path);
    if (text !== undefined) return describe(path, text, config);
  }
  throw new UserError(`${folder} has neither tokenizer.json nor vocab.txt. Copy one of them there from the model.`);
}
