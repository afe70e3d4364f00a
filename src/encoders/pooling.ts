import { halfToFloatTable } from '../support/half.js';
import type { Example, Feed } from './encoder.js';

/** Each text's token vectors in half precision, [tokens, D]. */
export interface TokenVectors {
  /** The array is valid until the next call. */
  read(example: Example): Uint16Array;
  close(): void;
}

/** Averages token vectors into units and weights them. The batch has one input: `vectors`, [T, B, D]. */
export function poolingFeed(source: TokenVectors, width: number): Feed {
  const floats = halfToFloatTable();
  let buffer = new Float32Array(0);
  return {
    batch(examples, { length, size }) {
      const count = length * size * width;
      if (buffer.length < count) buffer = new Float32Array(count);
      const data = buffer.subarray(0, count).fill(0);
      for (const [column, example] of examples.entries()) {
        const halves = source.read(example);
        for (const [time, { firstToken, tokenCount, weight }] of example.units.entries()) {
          const to = (time * size + column) * width;
          const share = weight / tokenCount;
          for (let from = firstToken * width; from < (firstToken + tokenCount) * width; from += width) {
            for (let index = 0; index < width; index++) data[to + index] += share * floats[halves[from + index]];
          }
        }
      }
      return { inputs: { vectors: { shape: [length, size, width], data } } };
    },
    close: (): void => source.close(),
  };
}
