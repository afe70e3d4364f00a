import * as tf from '@tensorflow/tfjs-core';
import type { Device, Engine, HostTensors, Tensors } from '../../engine/engine.js';
import { type BertShape, bertEmbeddings, bertLayers } from '../../nn/bert.js';
import type { HostTensor, Weights } from '../../support/arrays.js';
import { halfToFloatTable } from '../../support/half.js';
import type { AnalysedText } from '../../text/pipeline.js';
import type { Encoder, Example, Feed, FeedOptions, Tuning } from '../encoder.js';
import type { FrozenEncoder } from '../frozen-encoder.js';
import { feedRows, feedTokenIds, feedWordTable, lookUp, type RowSource } from '../rows.js';
import { frozenPart, initialAdapters, mergeAdapters } from './adapters.js';
import type { BertSettings } from './definition.js';
import { packedFeed } from './packed-feed.js';
import { readBertWeights } from './pretrained.js';
import { quantise } from './quantise.js';
import type { Encoding } from './tokenizer.js';

/** Where the trained layers lie in a pretrained BERT. */
export interface TunedLayers {
  folder: string;
  shape: BertShape;
  /** The lowest trained layer, from 0. At 0 the embeddings train too, and the word table with `trainWordTable`. */
  first: number;
}

/** The pretrained values of all that lies in the network's own graph. */
export async function readTunedWeights(
  { folder, shape, first }: TunedLayers,
  { trainWordTable }: BertSettings,
): Promise<Weights> {
  if (first > 0) return readBertWeights(folder, shape, first);
  const weights = await readBertWeights(folder, shape);
  if (!trainWordTable) delete weights['embeddings.word'];
  return weights;
}

/**
 * The trained layers with any adapters merged, as an export has them already. With a `device`, merged layers are
 * rounded for it as the frozen ones are, so that a run and its export are one model.
 */
export async function withoutAdapters(
  layers: TunedLayers,
  settings: BertSettings,
  trained: Weights,
  device?: Device,
): Promise<HostTensors> {
  if (!settings.adapterRank) return trained;
  const hasAdapters = Object.keys(trained).some((name) => name.endsWith('.up'));
  const merged = hasAdapters ? mergeAdapters(await readTunedWeights(layers, settings), trained) : trained;
  return device && settings.precision === 'int8' ? quantise(merged, device) : merged;
}

function widened(source: RowSource<Example>): RowSource<Example> {
  const floats = halfToFloatTable();
  let scratch = new Float32Array(0);
  function read(example: Example): Float32Array {
    const halves = source.read(example);
    if (scratch.length < halves.length) scratch = new Float32Array(halves.length);
    for (let at = 0; at < halves.length; at++) scratch[at] = floats[halves[at]];
    return scratch.subarray(0, halves.length);
  }
  return { ...source, kind: Float32Array, read };
}

/** A query's mask is the window of `attentionMask` from its start, read at the keys' positions in their text. */
function attentionMasks(
  { attentionMask, attentionStarts, positions }: Tensors,
  heads: number,
): ((layer: number) => tf.Tensor) | undefined {
  if (!attentionStarts) return undefined;
  const [rows, length] = positions.shape as number[];
  // [layers * heads, R * L] -> for each layer, [R, heads, L]
  const starts = tf.unstack(tf.transpose(tf.reshape(attentionStarts, [-1, heads, rows, length]), [0, 2, 1, 3]));
  const keys = tf.reshape(positions, [rows, 1, 1, length]);
  return (layer) => tf.gather(attentionMask, tf.add(tf.reshape(starts[layer], [rows, heads, length, 1]), keys));
}

/** A BERT whose upper layers train with the model. The layers below run once for each text, as a frozen BERT's do. */
export class TunedBert implements Encoder {
  readonly width: number;
  readonly state: unknown;
  readonly tuning: Tuning;
  private wordTable: Promise<HostTensor<Float32Array>> | undefined;

  constructor(
    private readonly lower: FrozenEncoder,
    private readonly layers: TunedLayers,
    private readonly settings: BertSettings,
    private readonly engine: Engine,
  ) {
    const { shape, first } = layers;
    this.width = shape.width;
    this.state = lower.state;
    this.tuning = {
      settings,
      layers: shape.layers - first,
      heads: shape.heads,
      innerWidth: shape.innerWidth,
      // Each layer has two, and that of the embeddings comes last.
      hiddenDropouts: 2 * (shape.layers - first) + Number(settings.trainWordTable),
      wordTableWeights: settings.trainWordTable ? shape.vocabularySize * shape.width : 0,
      async initialWeights(seed) {
        const pretrained = await readTunedWeights(layers, settings);
        return settings.adapterRank ? initialAdapters(pretrained, settings.adapterRank, seed) : pretrained;
      },
      frozenWeights: async () =>
        settings.adapterRank ? frozenPart(await readTunedWeights(layers, settings), engine) : {},
      forPrediction: (trained) => withoutAdapters(layers, settings, trained, engine.device),
      depthOf: (name) => shape.layers - 1 - Number(/^layer(\d+)\./.exec(name)?.[1] ?? -1),
    };
  }

  get tokenizer(): Encoder['tokenizer'] {
    return this.lower.tokenizer;
  }

  tokenize(text: AnalysedText): Encoding {
    return this.lower.tokenize(text);
  }

  async prepare(examples: Example[], { cache, tableBytes = 0 }: FeedOptions): Promise<Feed> {
    const { width } = this;
    const { folder, shape, first } = this.layers;
    if (this.settings.trainWordTable) return packedFeed(feedTokenIds());
    if (first === 0) {
      this.wordTable ??= readBertWeights(folder, { ...shape, layers: 0 }).then((all) => all['embeddings.word']);
      return packedFeed(feedWordTable(await this.wordTable, tableBytes));
    }
    const source = await this.lower.tokenVectors(examples, { cache });
    const countOf = ({ ids }: Example): number => ids.length;
    const halves: RowSource<Example> = { width, kind: Uint16Array, countOf, read: (example) => source.read(example) };
    const rows = feedRows(this.engine.traits.hasFloat16 ? halves : widened(halves), examples, tableBytes);
    return packedFeed(rows, () => source.close());
  }

  embed(inputs: Tensors, weights: Tensors): tf.Tensor3D {
    const { shape, first } = this.layers;
    const { trainWordTable } = this.settings;
    // The whole table is one weight, so AdamW decays the rows and moments that a step does not touch, as PyTorch's does.
    const vectors = lookUp(trainWordTable ? { ...inputs, table: weights['embeddings.word'] } : inputs);
    const { positions, segments } = inputs as Record<string, tf.Tensor2D>;
    const { owners, dropoutMasks, dropoutChoices, unitTokens, unitSlots, unitShares } = inputs;
    const below =
      first === 0
        ? bertEmbeddings(weights, { wordVectors: vectors as tf.Tensor3D, positions, segments }, shape)
        : tf.reshape<tf.Rank.R2>(vectors, [-1, shape.width]);
    const choices = dropoutChoices && tf.unstack(dropoutChoices);
    const dropout = (x: tf.Tensor2D, place: number): tf.Tensor2D =>
      choices ? tf.mul(x, tf.gather(dropoutMasks, choices[place])) : x;
    const input = trainWordTable ? dropout(below, this.tuning.hiddenDropouts - 1) : below;
    const hidden = bertLayers(weights, input, owners as tf.Tensor2D, shape, {
      first,
      dropout,
      attentionMask: attentionMasks(inputs, shape.heads),
    });
    // [tokens, D] -> [T * B, D] -> [T, B, D]
    const [length, size] = inputs.mask.shape as number[];
    const parts = tf.mul(tf.gather(hidden, unitTokens), unitShares);
    return tf.reshape(tf.unsortedSegmentSum(parts, unitSlots as tf.Tensor1D, length * size), [length, -1, shape.width]);
  }

  dispose(): Promise<void> {
    this.wordTable = undefined;
    return this.lower.dispose();
  }
}
