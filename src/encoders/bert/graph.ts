// BERT in an exported graph, on the weights of its bundle. L is the number of tokens, with padding.
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs-core';
import type { Tensors } from '../../engine/engine.js';
import type { GraphBuilder, Symbolic, Symbolics } from '../../engine/onnx/builder.js';
import { toFloat16 } from '../../engine/primitives.js';
import { type BertShape, bertEmbeddings, bertLayers } from '../../nn/bert.js';
import { BUNDLED_ENCODER, TOKENIZER } from '../../storage/checkpoint-files.js';
import type { Unit } from '../../text/align.js';
import { describeKept } from '../../text/cut.js';
import { wordSteps } from '../../text/steps.js';
import type { EncoderConfig } from '../definition.js';
import { type GraphSource, type Positions, poolByPlace, poolTokens } from '../graph.js';
import { frozenLayersOf, underOurNames } from './bundle.js';
import type { BertSettings } from './definition.js';
import { readBertShape, WEIGHT_FILES } from './pretrained.js';
import { segmentOf, wordIdOf } from './segments.js';
import { CHARACTERS_READ_PER_TOKEN, type Tokenizer } from './tokenizer.js';
import { tokenizerJson } from './tokenizer-json.js';

type Config = EncoderConfig<BertSettings>;

/** The last bits of a sum can tip a rounding to half precision, or to 8 bits, the other way. */
const TOLERANCES = { fp32: 1e-3, int8: 0.1 };

/** Each token's vector, [B, L, D], from the frozen layers and then the trained ones. */
function tokenVectors({ ids, mask, segments, ...weights }: Tensors, shape: BertShape, frozenLayers: number): tf.Tensor {
  const owners = mask as tf.Tensor2D;
  const wordVectors = tf.gather(weights['embeddings.word'], ids) as tf.Tensor3D;
  const positions = tf.mul<tf.Tensor2D>(tf.cumsum(mask, 1, true), mask);
  let hidden = bertEmbeddings(
    weights,
    { wordVectors, positions, segments: segments as tf.Tensor2D | undefined },
    shape,
  );
  if (frozenLayers > 0) {
    const exact = bertLayers(weights, hidden, owners, { ...shape, layers: frozenLayers });
    // The model was trained on vectors in half precision.
    hidden = tf.cast(toFloat16(exact), 'float32') as tf.Tensor2D;
  }
  return tf.reshape(bertLayers(weights, hidden, owners, shape, { first: frozenLayers }), wordVectors.shape);
}

/** A position is the mean of a word's tokens. */
function byWords(graph: GraphBuilder, vectors: Symbolic, { exampleOf }: GraphSource, isWeighted: boolean): Positions {
  const input = (name: string, type: 'int64' | 'float32', description: string, of: (unit: Unit) => number): Symbolic =>
    graph.input(name, type, 'words', description, (text) => exampleOf(text).units.map(of));
  const starts = input(
    'word_starts',
    'int64',
    'For each kept word, the place in input_ids of the first token that overlaps it. Leave out words that none does.',
    (unit) => unit.firstToken,
  );
  const last = 'The place of the last such token, plus 1.';
  const ends = input('word_ends', 'int64', last, (unit) => unit.firstToken + unit.tokenCount);
  const given: Symbolics = { vectors, starts, ends };
  if (isWeighted) given.weights = input('word_weights', 'float32', "Each word's weight.", (unit) => unit.weight);
  return {
    vectors: graph.call(given, ({ vectors, starts, ends, weights }) => {
      const places = tf.range(0, vectors.shape[1] as number, 1, 'int32');
      const isInside = tf.logicalAnd(
        tf.greaterEqual(places, tf.expandDims(starts, 2)),
        tf.less(places, tf.expandDims(ends, 2)),
      );
      const sizes = tf.maximum(tf.cast(tf.sub(ends, starts), 'float32'), 1);
      return poolTokens(vectors, isInside, tf.expandDims(tf.div(weights ?? 1, sizes), 2));
    }),
    counts: graph.call({ starts, ends }, ({ starts, ends }) => tf.sum(tf.cast(tf.greater(ends, starts), 'float32'), 1)),
  };
}

/** A position is a kept token. With `keepsAll`, those are all but each text's first and last. */
function byTokens(
  graph: GraphBuilder,
  { vectors, mask }: Symbolics,
  { exampleOf }: GraphSource,
  { isWeighted, keepsAll }: Record<'isWeighted' | 'keepsAll', boolean>,
): Positions {
  const input = (name: string, type: 'int64' | 'float32', description: string, of: (unit: Unit) => number): Symbolic =>
    graph.input(name, type, 'tokens', description, (text) => {
      const { ids, units } = exampleOf(text);
      const row: number[] = Array(ids.length).fill(0);
      for (const unit of units) row[unit.firstToken] = of(unit);
      return row;
    });
  const keeping = '1 for a token that overlaps a kept word, and 0 for any other, such as the opening and closing ones.';
  const kept = keepsAll
    ? graph.call({ mask }, ({ mask }) => {
        const [before, after] = [false, true].map((reverse) => tf.cumsum(mask, 1, true, reverse));
        return tf.minimum(tf.minimum(before, after), mask);
      })
    : input('keep_mask', 'int64', keeping, () => 1);
  const places = graph.call({ kept }, ({ kept }) => tf.mul(tf.cumsum(kept, 1), kept));
  const weighing = 'The mean weight of the kept words that a token overlaps, or 0.';
  const weights = isWeighted && { weights: input('token_weights', 'float32', weighing, (unit) => unit.weight) };
  return poolByPlace(graph, { vectors, places, ...weights });
}

/** Whether a text has one opening and one closing token, and each of the others lies in a word that is kept. */
function keepsAllTokens(
  { encoder, text, segmenter, isPairs }: Config,
  { pipeline }: GraphSource,
  tokenizer: Tokenizer,
): boolean {
  const [{ opening, closing, normalizers, preTokenizers }] = tokenizer.source;
  return (
    !isPairs &&
    opening.length === 1 &&
    closing.length === 1 &&
    normalizers.some((stage) => stage.type === 'BertNormalizer' && stage.clean_text !== false) &&
    preTokenizers.some(({ type }) => type === 'BertPreTokenizer') &&
    !text.dropPunctuation &&
    pipeline.state.stopWords.length === 0 &&
    !text.keywords &&
    encoder.cut === 'head' &&
    segmenter !== 'english' &&
    text.maxCharacters >= CHARACTERS_READ_PER_TOKEN * encoder.maxTokens
  );
}

/** Adds the tokenizer's inputs and BERT's layers. Gives each token's vector, [B, L, D], and the mask, [B, L]. */
export async function tokensGraph(
  graph: GraphBuilder,
  encode: (text: string) => Int32Array,
  trained: Symbolics,
  config: Config,
  tokenizer: Tokenizer,
): Promise<Record<'vectors' | 'mask', Symbolic>> {
  const { maxTokens, cut, precision, adapterRank } = config.encoder;
  const idsOf = (text: string): number[] => [...encode(text)].map(wordIdOf);
  const ids = graph.input('input_ids', 'int64', 'tokens', `The tokenizer's ids, at most ${maxTokens}.`, idsOf);
  const mask = graph.input('attention_mask', 'int64', 'tokens', '1 for each token.', (text) => idsOf(text).fill(1));
  const segmentsOf = (text: string): number[] => [...encode(text)].map(segmentOf);
  const given: Symbolics = { ids, mask };
  if (config.isPairs && tokenizer.source[0].pair.segment > 0) {
    given.segments = graph.input('token_type_ids', 'int64', 'tokens', "The tokenizer's type ids.", segmentsOf);
  }
  const shape = await readBertShape(join(graph.folder, BUNDLED_ENCODER));
  const frozen = underOurNames(await graph.weights(`${BUNDLED_ENCODER}/${WEIGHT_FILES[0]}`), shape);
  const frozenLayers = frozenLayersOf(config.encoder, shape.layers);
  const vectors = graph.call({ ...frozen, ...trained, ...given }, (tensors) =>
    tokenVectors(tensors, shape, frozenLayers),
  );
  graph.tolerate(TOLERANCES[frozenLayers > 0 || adapterRank ? precision : 'fp32']);
  graph.extraFiles[TOKENIZER] = await tokenizerJson(
    join(graph.folder, BUNDLED_ENCODER),
    tokenizer.source[0],
    config.encoder,
  );

  const ownCut = config.isPairs
    ? `share ${maxTokens} tokens as its strategy longest_first does, and of each text keep a quarter of its share, ` +
      'rounded up, from the start and the rest from the end'
    : `between the special tokens, keep only the ${describeKept(maxTokens - idsOf('').length, cut, 'tokens')}`;
  const cutting = cut === 'head' ? `the cut at ${maxTokens} tokens` : `no cut: ${ownCut}`;
  graph.steps.push(
    `Encode the ${config.isPairs ? 'two texts as a pair,' : 'text'} with ${TOKENIZER} and Hugging Face's tokenizers library. The file has the lower-casing, the ` +
      `special tokens and ${cutting}.`,
  );
  return { vectors, mask };
}

export async function bertGraph(
  graph: GraphBuilder,
  source: GraphSource,
  config: Config,
  tokenizer: Tokenizer,
): Promise<Positions> {
  const [isByWords, isWeighted] = [config.text.unit === 'word', config.weighting.type !== 'none'];
  const keepsAll = keepsAllTokens(config, source, tokenizer);
  const needsWords = !source.readsFirstToken && (isByWords || isWeighted || !keepsAll);
  if (needsWords) graph.steps.push(...wordSteps(source.pipeline));
  const encode = (text: string): Int32Array => source.exampleOf(text).ids;
  const { vectors, mask } = await tokensGraph(graph, encode, source.weights, config, tokenizer);
  if (needsWords) graph.steps.push(`${graph.steps.pop()} The offsets tell which words a token overlaps.`);
  if (source.readsFirstToken) {
    const places = graph.call({ mask }, ({ mask }) => tf.sub(mask, tf.minimum(tf.cumsum(mask, 1, true), mask)));
    return poolByPlace(graph, { vectors, places });
  }
  if (isByWords) return byWords(graph, vectors, source, isWeighted);
  return byTokens(graph, { vectors, mask }, source, { isWeighted, keepsAll });
}
