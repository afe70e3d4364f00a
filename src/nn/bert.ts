import * as tf from '@tensorflow/tfjs-core';
import type { Tensors } from '../engine/engine.js';
import { attention, gelu, int8MatMul, layerNorm, linear } from '../engine/primitives.js';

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
  /** [B, T, D]: each token's row of the word table. The caller looks them up, so the table stays in host memory. */
  wordVectors: tf.Tensor3D;
  /** [B, T]: each token's place in its own text. */
  positions: tf.Tensor2D;
  /** [B, T]: equal for the tokens of one text. Padding is a text of its own. */
  owners: tf.Tensor2D;
}

const MASKED_SCORE = -1e9;

/** The last layer's vectors, [B, T, D]. A kernel with a `kernelScale` beside it is in 8-bit integers. */
export function bert(weights: Tensors, rows: PackedRows, shape: BertShape): tf.Tensor3D {
  const { width, heads, epsilon } = shape;
  const length = rows.owners.shape[1];
  const asRows = (x: tf.Tensor): tf.Tensor3D => tf.reshape(x, [-1, length, width]);
  const norm = (name: string, x: tf.Tensor2D): tf.Tensor2D =>
    layerNorm(x, weights[`${name}.scale`], weights[`${name}.bias`], epsilon);
  const dense = (name: string, x: tf.Tensor2D): tf.Tensor2D => {
    const [kernel, kernelScale, bias] = ['kernel', 'kernelScale', 'bias'].map((part) => weights[`${name}.${part}`]);
    return kernelScale ? int8MatMul(x, kernel, kernelScale, bias) : linear(x, kernel, bias);
  };

  // [B, T] -> [B, 1, T, T]
  const isSameText = tf.equal(tf.reshape(rows.owners, [-1, 1, length, 1]), tf.reshape(rows.owners, [-1, 1, 1, length]));
  const scoreBias = tf.mul<tf.Tensor4D>(tf.sub(1, tf.cast(isSameText, 'float32')), MASKED_SCORE);

  const typed = tf.add(rows.wordVectors, tf.slice(weights['embeddings.type'], 0, 1));
  const embedded = tf.add(typed, tf.gather(weights['embeddings.position'], rows.positions));

  // [B * T, D] -> [B * T, D]
  const layer = (name: string, x: tf.Tensor2D): tf.Tensor2D => {
    const [query, key, value] = ['query', 'key', 'value'].map((part) => asRows(dense(`${name}.${part}`, x)));
    const mixed = tf.reshape<tf.Rank.R2>(attention(query, key, value, scoreBias, heads), [-1, width]);
    const attended = norm(`${name}.attentionNorm`, tf.add(dense(`${name}.attentionOutput`, mixed), x));
    const inner = gelu(dense(`${name}.inner`, attended)); // [B * T, innerWidth]
    return norm(`${name}.outputNorm`, tf.add(dense(`${name}.output`, inner), attended));
  };

  let hidden = norm('embeddings.norm', tf.reshape(embedded, [-1, width]));
  // A scope for each layer lets an eager engine free its intermediate values.
  for (let index = 0; index < shape.layers; index++) hidden = tf.tidy(() => layer(`layer${index}`, hidden));
  return asRows(hidden);
}
