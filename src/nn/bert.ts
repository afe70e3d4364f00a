import * as tf from '@tensorflow/tfjs-core';
import type { Tensors } from '../engine/engine.js';
import { attention, gelu, int8MatMul, layerNorm, linear } from '../engine/primitives.js';
import { withPrefix } from '../support/arrays.js';
import { adaptedLinear } from './adapter.js';

// "BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding", Devlin, Chang, Lee and
// Toutanova. Each of the B rows holds several texts, which do not attend to one another.

export interface BertShape {
  layers: number;
  heads: number;
  width: number;
  innerWidth: number;
  vocabularySize: number;
  maxPositions: number;
  epsilon: number;
}

export interface PackedRows {
  /** [B, T, D]: each token's row of the word table. The caller looks them up, on the host or on the device. */
  wordVectors: tf.Tensor3D;
  /** [B, T]: each token's place in its own text. */
  positions: tf.Tensor2D;
  /** [B, T]: 1 in the second text of a pair, and else 0. Left out: all 0. */
  segments?: tf.Tensor2D;
  /** [B, T]: equal for the tokens of one text. Padding is a text of its own. */
  owners: tf.Tensor2D;
}

interface LayerOptions {
  /** The first layer to run, from 0. */
  first?: number;
  /** Called twice in each layer, with `place` counting from 0. */
  dropout?(x: tf.Tensor2D, place: number): tf.Tensor2D;
  /** The dropout mask of a layer's attention, [B, heads, T, T]. `layer` counts from `first`. */
  attentionMask?(layer: number): tf.Tensor;
}

const MASKED_SCORE = -1e9;

function norm(weights: Tensors, name: string, x: tf.Tensor2D, { epsilon }: BertShape): tf.Tensor2D {
  return layerNorm(x, weights[`${name}.scale`], weights[`${name}.bias`], epsilon);
}

/** What the first layer reads, [B * T, D]. */
export function bertEmbeddings(weights: Tensors, rows: Omit<PackedRows, 'owners'>, shape: BertShape): tf.Tensor2D {
  const words = tf.reshape(rows.wordVectors, [-1, shape.width]);
  const types = weights['embeddings.type'];
  // A model with one type, such as XLM-RoBERTa, tells the texts of a pair apart by the tokens between them.
  const segments = types.shape[0] > 1 && rows.segments;
  const typed = tf.add(words, segments ? tf.gather(types, tf.reshape(segments, [-1])) : tf.slice(types, 0, 1));
  const places = tf.gather(weights['embeddings.position'], tf.reshape(rows.positions, [-1]));
  return norm(weights, 'embeddings.norm', tf.add(typed, places), shape);
}

/** [B * T, D] -> [B * T, D]. A kernel with a `kernelScale` beside it is in 8-bit integers, and one with a `down` has an adapter. */
export function bertLayers(
  weights: Tensors,
  input: tf.Tensor2D,
  owners: tf.Tensor2D,
  shape: BertShape,
  { first = 0, dropout = (x): tf.Tensor2D => x, attentionMask }: LayerOptions = {},
): tf.Tensor2D {
  const { width, heads, layers } = shape;
  const length = owners.shape[1];
  const dense = (name: string, x: tf.Tensor2D): tf.Tensor2D => {
    const layer = withPrefix(`${name}.`, weights);
    if (layer.down) return adaptedLinear(x, layer);
    const { kernel, kernelScale, bias } = layer;
    return kernelScale ? int8MatMul(x, kernel, kernelScale, bias) : linear(x, kernel, bias);
  };

  // [B, T] -> [B, 1, T, T]
  const isSameText = tf.equal(tf.reshape(owners, [-1, 1, length, 1]), tf.reshape(owners, [-1, 1, 1, length]));
  const scoreBias = tf.mul<tf.Tensor4D>(tf.sub(1, tf.cast(isSameText, 'float32')), MASKED_SCORE);

  const layer = (index: number, x: tf.Tensor2D): tf.Tensor2D => {
    const [name, place] = [`layer${index}`, 2 * (index - first)];
    const [query, key, value] = ['query', 'key', 'value'].map((part) =>
      tf.reshape<tf.Rank.R3>(dense(`${name}.${part}`, x), [-1, length, width]),
    );
    const mixed = attention(query, key, value, scoreBias, heads, attentionMask?.(index - first));
    const gathered = tf.reshape<tf.Rank.R2>(mixed, [-1, width]);
    const projected = dropout(dense(`${name}.attentionOutput`, gathered), place);
    const attended = norm(weights, `${name}.attentionNorm`, tf.add(projected, x), shape);
    const inner = gelu(dense(`${name}.inner`, attended)); // [B * T, innerWidth]
    const output = dropout(dense(`${name}.output`, inner), place + 1);
    return norm(weights, `${name}.outputNorm`, tf.add(output, attended), shape);
  };

  let hidden = input;
  for (let index = first; index < layers; index++) {
    // A scope for each layer lets an eager engine free its intermediate values.
    hidden = tf.tidy(() => layer(index, hidden));
  }
  return hidden;
}

/** The last layer's vectors, [B, T, D]. */
export function bert(weights: Tensors, rows: PackedRows, shape: BertShape): tf.Tensor3D {
  const hidden = bertLayers(weights, bertEmbeddings(weights, rows, shape), rows.owners, shape);
  return tf.reshape(hidden, [-1, rows.owners.shape[1], shape.width]);
}
