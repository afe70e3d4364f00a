// How the vectors of a batch reach a graph. If their whole table fits on the device, it stays there as `table` and a batch
// is `rows`, a row number for each place. Otherwise a batch is the `vectors` themselves.
import * as tf from '@tensorflow/tfjs-core';
import type { HostTensors, Tensors } from '../engine/engine.js';
import { type HostTensor, sizeOf } from '../support/arrays.js';
import { wordIdOf } from './bert/segments.js';

export type Vectors = Float32Array | Uint16Array;

/** The vectors of each item, such as a text. */
export interface RowSource<Item> {
  width: number;
  /** `Uint16Array` for half precision. */
  kind: Float32ArrayConstructor | Uint16ArrayConstructor;
  countOf(item: Item): number;
  /** Gives [count, width]. The array is valid until the next call. */
  read(item: Item): Vectors;
}

/** An item's vectors go to the places `first`, `first + stride`, and so on. */
export type Placement<Item> = [item: Item, first: number];

export interface RowFeed<Item> {
  /** What must be stored on the device. It is made on each call, so that the host need not keep it. */
  tables(): HostTensors;
  /** The inputs of `lookUp` for places of this shape. The arrays are valid until the next call. */
  batch(shape: number[], placements: Placement<Item>[], stride: number): HostTensors;
}

/** [...places, D], in fp32. A place that no item was given holds finite numbers, and zeros unless it is a word table's. */
export function lookUp({ vectors, table, rows }: Tensors): tf.Tensor {
  return tf.cast(vectors ?? tf.gather(table, rows), 'float32');
}

function streamedRows<Item>({ width, kind, read }: RowSource<Item>): RowFeed<Item> {
  let buffer: Vectors = new kind(0);
  return {
    tables: () => ({}),
    batch(shape, placements, stride) {
      const count = sizeOf(shape) * width;
      if (buffer.length < count) buffer = new kind(count);
      const data = buffer.subarray(0, count).fill(0);
      for (const [item, first] of placements) {
        const vectors = read(item);
        for (let from = 0, to = first * width; from < vectors.length; from += width, to += stride * width) {
          data.set(vectors.subarray(from, from + width), to);
        }
      }
      return { vectors: { shape: [...shape, width], data } };
    },
  };
}

function numberedRows<Item>(tables: () => HostTensors, rowsOf: (item: Item) => Int32Array): RowFeed<Item> {
  return {
    tables,
    batch(shape, placements, stride) {
      const data = new Int32Array(sizeOf(shape));
      for (const [item, first] of placements) {
        const rows = rowsOf(item);
        for (let index = 0; index < rows.length; index++) data[first + index * stride] = rows[index];
      }
      return { rows: { shape, data } };
    },
  };
}

/** Keeps the vectors of all these items on the device if they take at most `tableBytes`. */
export function feedRows<Item>(source: RowSource<Item>, items: Item[], tableBytes: number): RowFeed<Item> {
  const { width, kind } = source;
  // Row 0 is zeros, for padding.
  const count = items.reduce((sum, item) => sum + source.countOf(item), 1);
  if (count * width * kind.BYTES_PER_ELEMENT > tableBytes) return streamedRows(source);
  const numbers = new Int32Array(count).map((_, row) => row);
  const rowsOf = new Map<Item, Int32Array>();
  let next = 1;
  for (const item of items) {
    const past = next + source.countOf(item);
    rowsOf.set(item, numbers.subarray(next, past));
    next = past;
  }
  const tables = (): HostTensors => {
    const data = new kind(count * width);
    for (const [item, [first]] of rowsOf) data.set(source.read(item), first * width);
    return { table: { shape: [count, width], data } };
  };
  return numberedRows(tables, (item) => rowsOf.get(item) as Int32Array);
}

/** Feeds each text's token ids as `rows`. With no `tables`, the graph must have the `table` from elsewhere. */
export function feedTokenIds(tables: HostTensors = {}): RowFeed<{ ids: Int32Array }> {
  return numberedRows(
    () => tables,
    ({ ids }) => ids.map(wordIdOf),
  );
}

/** Feeds the rows of a word table that each text's token ids name. */
export function feedWordTable(table: HostTensor<Float32Array>, tableBytes: number): RowFeed<{ ids: Int32Array }> {
  if (table.data.byteLength <= tableBytes) return feedTokenIds({ table });
  const [, width] = table.shape;
  let buffer = new Float32Array(0);
  return streamedRows({
    width,
    kind: Float32Array,
    countOf: ({ ids }) => ids.length,
    read({ ids }) {
      if (buffer.length < ids.length * width) buffer = new Float32Array(ids.length * width);
      for (const [at, id] of ids.map(wordIdOf).entries())
        buffer.set(table.data.subarray(id * width, (id + 1) * width), at * width);
      return buffer.subarray(0, ids.length * width);
    },
  });
}
