import type { Tensor2D, Tensor3D } from '@tensorflow/tfjs-core';
import type { Engine, Program, Store, Traits } from '../../engine/engine.js';
import { toFloat16 } from '../../engine/primitives.js';
import { type BertShape, bert } from '../../nn/bert.js';
import type { HostTensor } from '../../support/arrays.js';
import { runAhead } from '../../support/run-ahead.js';
import { feedWordTable, lookUp, type Placement, type RowFeed, type Vectors } from '../rows.js';
import { readQuantised } from './bundle.js';
import type { BertSettings } from './definition.js';
import { type Pack, packEvenly, packTexts, placeTokens } from './packing.js';
import { readBertWeights } from './pretrained.js';
import { quantise } from './quantise.js';
import { placeSegments } from './segments.js';

type Text = { ids: Int32Array };

/** A pretrained BERT, loaded on an engine. */
export class FrozenBert {
  private readonly program: Program;

  private constructor(
    private readonly store: Store,
    private readonly words: RowFeed<Text>,
    private readonly shape: BertShape,
    private readonly traits: Traits,
    private readonly maxTokens: number,
  ) {
    this.program = store.compile((inputs, weights) => {
      const wordVectors = lookUp({ ...inputs, table: weights.table }) as Tensor3D;
      const { positions, segments, owners } = inputs as Record<string, Tensor2D>;
      const hidden = bert(weights, { wordVectors, positions, segments, owners }, shape);
      return { outputs: { hidden: traits.hasFloat16 ? toFloat16(hidden) : hidden } };
    }, 'the encoder');
  }

  /** An engine that multiplies in bf16 does so in place of int8, if it can get the floats. No text may be longer than `maxTokens`. */
  static async load(
    folder: string,
    shape: BertShape,
    precision: BertSettings['precision'],
    engine: Engine,
    maxTokens = shape.maxPositions,
  ): Promise<FrozenBert> {
    const stored = precision === 'int8' ? await readQuantised(folder, shape) : undefined;
    const { 'embeddings.word': wordTable, ...weights } = stored ?? (await readBertWeights(folder, shape));
    const words = feedWordTable(wordTable as HostTensor<Float32Array>, engine.traits.tableBytes);
    const isQuantised = stored !== undefined || (precision === 'int8' && engine.precision !== 'bf16');
    const store = await engine.store(
      {
        ...(isQuantised ? quantise(weights, engine.device) : weights),
        ...words.tables(),
      },
      { isFrozen: true },
    );
    return new FrozenBert(store, words, shape, engine.traits, maxTokens);
  }

  /** Yields, one pack at a time, each text's index and its vectors, [tokens, D], in half precision if the engine has it. */
  encode(texts: Int32Array[], { cache = false } = {}): AsyncGenerator<[number, Vectors][]> {
    return runAhead(this.calls(texts, cache), this.traits.callsInFlight);
  }

  dispose(): Promise<void> {
    return this.store.dispose();
  }

  private *calls(texts: Int32Array[], cache: boolean): Generator<() => Promise<[number, Vectors][]>> {
    const { batchTokens, compilesSlowly } = this.traits;
    const lengths = texts.map((ids) => ids.length);
    const packs = compilesSlowly
      ? packEvenly(lengths, this.maxTokens, batchTokens, !cache)
      : packTexts(lengths, batchTokens);
    for (const pack of packs) yield () => this.encodePack(pack, texts, lengths);
  }

  private async encodePack(pack: Pack, texts: Int32Array[], lengths: number[]): Promise<[number, Vectors][]> {
    const { width } = this.shape;
    const { positions, owners, starts } = placeTokens(pack, lengths);
    const placements = starts.map(([text, start]): Placement<Text> => [{ ids: texts[text] }, start]);
    const words = this.words.batch(owners.shape, placements, 1);
    const { hidden } = await this.program({ ...words, ...placeSegments(owners.shape, placements), positions, owners });
    return starts.map(([text, start]) => [text, hidden.data.subarray(start * width, (start + lengths[text]) * width)]);
  }
}
