import type { Engine, HostTensors, Program, Store } from '../../engine/engine.js';
import { type BertShape, bert, type PackedRows } from '../../nn/bert.js';
import { zeros } from '../../support/arrays.js';
import type { BertSettings } from '../settings.js';
import { type Pack, packTexts } from './packing.js';
import { readBertWeights } from './pretrained.js';
import { quantise } from './quantise.js';

/** A pretrained BERT, loaded on an engine. */
export class FrozenBert {
  private readonly program: Program;

  private constructor(
    private readonly store: Store,
    private readonly wordTable: Float32Array,
    private readonly shape: BertShape,
  ) {
    this.program = store.compile((inputs, weights) => ({
      outputs: { hidden: bert(weights, inputs as unknown as PackedRows, shape) },
    }));
  }

  static async load(
    folder: string,
    shape: BertShape,
    precision: BertSettings['precision'],
    engine: Engine,
  ): Promise<FrozenBert> {
    const { 'embeddings.word': wordTable, ...weights } = await readBertWeights(folder, shape);
    return new FrozenBert(
      await engine.store(precision === 'int8' ? quantise(weights, engine.device) : weights),
      wordTable.data,
      shape,
    );
  }

  /** Yields, one pack at a time, each text's index and its vectors, [tokens, D]. */
  async *encode(texts: Int32Array[]): AsyncGenerator<[number, Float32Array][]> {
    const { width } = this.shape;
    for (const pack of packTexts(texts.map((ids) => ids.length))) {
      const { inputs, starts } = this.layOut(pack, texts);
      const { hidden } = await this.program(inputs);
      yield starts.map(([text, start]) => [
        text,
        hidden.data.subarray(start * width, (start + texts[text].length) * width),
      ]);
    }
  }

  dispose(): Promise<void> {
    return this.store.dispose();
  }

  private layOut({ rows, length }: Pack, texts: Int32Array[]): { inputs: HostTensors; starts: [number, number][] } {
    const { width } = this.shape;
    const shape = [rows.length, length];
    const wordVectors = zeros([...shape, width]);
    const positions = { shape, data: new Int32Array(rows.length * length) };
    const owners = { shape, data: new Int32Array(rows.length * length).fill(-1) };
    const starts: [number, number][] = [];
    for (const [index, row] of rows.entries()) {
      let at = index * length;
      for (const text of row) {
        starts.push([text, at]);
        for (const [position, id] of texts[text].entries()) {
          wordVectors.data.set(this.wordTable.subarray(id * width, (id + 1) * width), at * width);
          positions.data[at] = position;
          owners.data[at++] = text;
        }
      }
    }
    return { inputs: { wordVectors, positions, owners }, starts };
  }
}
