// Reads a BERT as the transformers library saves it. ERNIE and XLM-RoBERTa differ from it only in their embeddings,
// and become plain BERTs as their weights are read.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { BertShape } from '../../nn/bert.js';
import { readSafetensors } from '../../storage/safetensors.js';
import { readTorchFile } from '../../storage/torch-file.js';
import { transposed, type Weights } from '../../support/arrays.js';
import { errorMessage, UserError } from '../../support/errors.js';

/** The files that may hold the weights. The first is preferred. */
export const WEIGHT_FILES = ['model.safetensors', 'pytorch_model.bin'];

/** The `model_type` of the part of a BERT that an export holds. Its config has the usual keys under `bert`. */
export const BUNDLE_TYPE = 'acbilstm-encoder';

/** Far above any published BERT, which has at most 48. */
const MAX_LAYERS = 1000;

const size = z.int().positive();

// transformers fills a missing key with BERT-base's value, and the oldest configs rely on that.
const configSchema = z.object({
  num_hidden_layers: size.max(MAX_LAYERS).default(12),
  num_attention_heads: size.default(12),
  hidden_size: size,
  intermediate_size: size.default(3072),
  vocab_size: size,
  max_position_embeddings: size.default(512),
  layer_norm_eps: z.number().positive().default(1e-12),
  quantised_layers: size.optional(),
});

export const MODEL_TYPES = ['bert', 'ernie', 'xlm-roberta'];

/** What our layers compute. The first of each is the value that a missing key has. */
const SUPPORTED: Record<string, unknown[]> = {
  model_type: MODEL_TYPES,
  hidden_act: ['gelu'],
  position_embedding_type: ['absolute'],
  is_decoder: [false],
};

/** A shape keys the feature cache, so it has all that changes the vectors. A plain BERT has none of these keys. */
export interface PretrainedShape extends BertShape {
  /** An export in int8: how many layers it holds, with kernels as `quantise` gives them. */
  quantisedLayers?: number;
  /** XLM-RoBERTa: the row of the stored position table that a text's first token gets. */
  firstPosition?: number;
  /** ERNIE: the vector of task 0 is added to every token. */
  hasTaskVector?: true;
}

export async function readBertShape(folder: string): Promise<PretrainedShape> {
  const path = join(folder, 'config.json');
  const unreadable = (problem: string): UserError =>
    new UserError(`${path}: ${problem}. Use the config.json that was published with the model.`);
  let json: Record<string, unknown> | null;
  try {
    json = JSON.parse(new TextDecoder().decode(await readFile(path)));
  } catch (error) {
    throw unreadable(`cannot be read as UTF-8 JSON (${errorMessage(error)})`);
  }
  if (json?.model_type === BUNDLE_TYPE) json = json.bert as typeof json;

  for (const [key, supported] of Object.entries(SUPPORTED)) {
    const value = json?.[key] ?? supported[0];
    if (!supported.includes(value)) {
      const choices = supported.map((choice) => JSON.stringify(choice)).join(' or ');
      throw new UserError(
        `${path}: ${key} is ${JSON.stringify(value)}, and only ${choices} is supported. ` +
          'Set encoder.model to a standard BERT, such as google-bert/bert-base-chinese.',
      );
    }
  }
  function parse<Keys>(schema: z.ZodType<Keys>): Keys {
    const { success, data, error } = schema.safeParse(json);
    if (!success) throw unreadable(error.issues.map((issue) => [...issue.path, issue.message].join(': ')).join('; '));
    return data;
  }
  const config = parse(configSchema);
  if (config.hidden_size % config.num_attention_heads !== 0) {
    throw unreadable(
      `hidden_size ${config.hidden_size} is not a multiple of num_attention_heads ${config.num_attention_heads}`,
    );
  }
  const shape = {
    layers: config.num_hidden_layers,
    heads: config.num_attention_heads,
    width: config.hidden_size,
    innerWidth: config.intermediate_size,
    vocabularySize: config.vocab_size,
    maxPositions: config.max_position_embeddings,
    epsilon: config.layer_norm_eps,
    ...(config.quantised_layers && { quantisedLayers: config.quantised_layers }),
  };
  if (json?.model_type === 'xlm-roberta') {
    // Its positions count on from the padding token's id.
    const paddingId = z
      .int()
      .nonnegative()
      .lt(shape.maxPositions - 1)
      .default(1);
    const firstPosition = parse(z.object({ pad_token_id: paddingId })).pad_token_id + 1;
    return { ...shape, maxPositions: shape.maxPositions - firstPosition, firstPosition };
  }
  const hasTaskVector =
    json?.model_type === 'ernie' && parse(z.object({ use_task_id: z.boolean().nullish() })).use_task_id;
  return hasTaskVector ? { ...shape, hasTaskVector } : shape;
}

interface Wanted {
  name: string;
  /** The names that it may be stored under, after the file's prefix. */
  storedAs: string[];
  shape: number[];
}

function norm(name: string, stored: string, width: number): Wanted[] {
  return [
    { name: `${name}.scale`, storedAs: [`${stored}.LayerNorm.weight`, `${stored}.LayerNorm.gamma`], shape: [width] },
    { name: `${name}.bias`, storedAs: [`${stored}.LayerNorm.bias`, `${stored}.LayerNorm.beta`], shape: [width] },
  ];
}

function dense(name: string, stored: string, outputs: number, inputs: number): Wanted[] {
  return [
    { name: `${name}.kernel`, storedAs: [`${stored}.weight`], shape: [outputs, inputs] },
    { name: `${name}.bias`, storedAs: [`${stored}.bias`], shape: [outputs] },
  ];
}

const WORD_TABLE = 'embeddings.word_embeddings.weight';
const POSITION_TABLE = 'embeddings.position_embeddings.weight';
const TYPE_TABLE = 'embeddings.token_type_embeddings.weight';
const TASK_TABLE = 'embeddings.task_type_embeddings.weight';
/** A model saved with a task head has its encoder under one of these. */
const USUAL_PREFIXES = ['', 'bert.', 'ernie.', 'roberta.'];

function wantedTensors(
  { layers, width, innerWidth, vocabularySize, maxPositions, firstPosition = 0, hasTaskVector }: PretrainedShape,
  rowsOf: (table: string) => number,
  firstLayer?: number,
): Wanted[] {
  const embeddings = [
    { name: 'embeddings.word', storedAs: [WORD_TABLE], shape: [vocabularySize, width] },
    { name: 'embeddings.position', storedAs: [POSITION_TABLE], shape: [firstPosition + maxPositions, width] },
    { name: 'embeddings.type', storedAs: [TYPE_TABLE], shape: [rowsOf(TYPE_TABLE), width] },
    ...(hasTaskVector ? [{ name: 'embeddings.task', storedAs: [TASK_TABLE], shape: [rowsOf(TASK_TABLE), width] }] : []),
    ...norm('embeddings.norm', 'embeddings', width),
  ];
  const wanted = firstLayer === undefined ? embeddings : [];
  for (let index = firstLayer ?? 0; index < layers; index++) {
    const name = `layer${index}`;
    const stored = `encoder.layer.${index}`;
    wanted.push(
      ...dense(`${name}.query`, `${stored}.attention.self.query`, width, width),
      ...dense(`${name}.key`, `${stored}.attention.self.key`, width, width),
      ...dense(`${name}.value`, `${stored}.attention.self.value`, width, width),
      ...dense(`${name}.attentionOutput`, `${stored}.attention.output.dense`, width, width),
      ...norm(`${name}.attentionNorm`, `${stored}.attention.output`, width),
      ...dense(`${name}.inner`, `${stored}.intermediate.dense`, innerWidth, width),
      ...dense(`${name}.output`, `${stored}.output.dense`, width, innerWidth),
      ...norm(`${name}.outputNorm`, `${stored}.output`, width),
    );
  }
  return wanted;
}

/** Our name of each weight, and that of the transformers library. */
export function storedNames(shape: BertShape): [ours: string, theirs: string][] {
  return wantedTensors(shape, () => 1).map(({ name, storedAs }) => [name, storedAs[0]]);
}

/**
 * The embeddings and the first `shape.layers` layers, under our names. Kernels keep PyTorch's layout, [out, in].
 * With `firstLayer`, even 0, only the layers from that one on, and no embeddings.
 */
export async function readBertWeights(folder: string, shape: PretrainedShape, firstLayer?: number): Promise<Weights> {
  const weights = await readWanted(folder, (shapes, prefix) => {
    // Only the first two token types and the first task are used, so any number of them will do.
    const rowsOf = (table: string): number => shapes.get(prefix + table)?.[0] || 1;
    const wanted = wantedTensors(shape, rowsOf, firstLayer);
    return wanted.map((one) => ({ ...one, storedAs: one.storedAs.map((ending) => prefix + ending) }));
  });
  return firstLayer === undefined ? asPlainBert(weights, shape) : weights;
}

/** The layers on the first token, each a `kernel` and a `bias`. Kernels are [in, out], as a model's are. */
export interface BertHead {
  pooler?: Weights;
  classifier?: Weights;
}

/** Whichever of the two layers the file has. RoBERTa's classifier has a dense layer of its own in the pooler's place. */
export async function readBertHead(folder: string, { width }: BertShape): Promise<BertHead> {
  const weights = await readWanted(folder, (shapes, prefix) => {
    const firstOf = (...names: string[]): string | undefined => names.find((name) => shapes.has(`${name}.weight`));
    const pooler = firstOf('classifier.dense', `${prefix}pooler.dense`);
    const classifier = firstOf('classifier.out_proj', 'classifier');
    const classes = shapes.get(`${classifier}.weight`)?.[0] ?? 0;
    const isOnPooler = shapes.get(`${classifier}.weight`)?.[1] === width;
    return [
      ...(pooler ? dense('pooler', pooler, width, width) : []),
      ...(classifier && isOnPooler ? dense('classifier', classifier, classes, width) : []),
    ];
  });
  const layer = (name: string): Weights | undefined =>
    weights[`${name}.kernel`] && { kernel: transposed(weights[`${name}.kernel`]), bias: weights[`${name}.bias`] };
  return { pooler: layer('pooler'), classifier: layer('classifier') };
}

/** The reverse of reading: a plain BERT and its head, under the names and in the layout of the transformers library. */
export function asStored(weights: Weights, shape: BertShape, { pooler, classifier }: BertHead): Weights {
  const prefix = classifier ? 'bert.' : '';
  const layer = (name: string, own: Weights | undefined): Weights =>
    own ? { [`${name}.weight`]: transposed(own.kernel), [`${name}.bias`]: own.bias } : {};
  const encoder = storedNames(shape).map(([ours, theirs]) => [prefix + theirs, weights[ours]]);
  return {
    ...Object.fromEntries(encoder),
    ...layer(`${prefix}pooler.dense`, pooler),
    ...layer('classifier', classifier),
  };
}

/** `wantedOf` is given the shape of every stored tensor, and the prefix of the encoder's. */
function readWanted(
  folder: string,
  wantedOf: (shapes: ReadonlyMap<string, number[]>, prefix: string) => Wanted[],
): Promise<Weights> {
  const [safetensors, torch] = WEIGHT_FILES.map((name) => join(folder, name));
  const [path, read] =
    existsSync(safetensors) || !existsSync(torch) ? [safetensors, readSafetensors] : [torch, readTorchFile];
  const mismatch = (problem: string): UserError =>
    new UserError(`${path}: ${problem}. Check that this file and config.json come from the same BERT model.`);

  return read(path, (shapes) => {
    const chosen: Record<string, string> = {};
    for (const { name, storedAs, shape: expected } of wantedOf(shapes, encoderPrefix([...shapes.keys()], path))) {
      const stored = storedAs.find((candidate) => shapes.has(candidate));
      if (!stored) throw mismatch(`there is no tensor "${storedAs[0]}"`);
      const found = shapes.get(stored)?.join(', ');
      if (found !== expected.join(', ')) {
        throw mismatch(`"${stored}" has shape [${found}], where config.json gives [${expected.join(', ')}]`);
      }
      chosen[name] = stored;
    }
    return chosen;
  });
}

function encoderPrefix(names: string[], path: string): string {
  const prefixes = names.filter((name) => name.endsWith(WORD_TABLE)).map((name) => name.slice(0, -WORD_TABLE.length));
  const usual = USUAL_PREFIXES.find((prefix) => prefixes.includes(prefix));
  if (usual === undefined && prefixes.length > 1) {
    const [first, second] = prefixes.map((prefix) => JSON.stringify(prefix));
    throw new UserError(`${path}: it holds several encoders, such as ${first} and ${second}. Save one of them alone.`);
  }
  return usual ?? prefixes[0] ?? '';
}

function asPlainBert({ 'embeddings.task': task, ...weights }: Weights, shape: PretrainedShape): Weights {
  const { width, maxPositions, firstPosition } = shape;
  if (task) {
    const types = weights['embeddings.type'].data;
    for (let index = 0; index < types.length; index++) types[index] += task.data[index % width];
  }
  if (firstPosition) {
    const data = weights['embeddings.position'].data.slice(firstPosition * width);
    weights['embeddings.position'] = { shape: [maxPositions, width], data };
  }
  return weights;
}
