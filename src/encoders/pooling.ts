import { halfToFloatTable } from '../support/half.js';
import type { Example, Feed } from './encoder.js';

/** Each text's token vectors in half precision, [tokens, D]. */
export interface TokenVectors {
  /** The array is valid until the next call. */
  read(example: Example): Uint16Array;
  close(): void;
}

/** Pooling costs a fifth of a training step, so results are kept for later epochs, up to this many bytes. */
const KEPT_BYTES = 640 * 2 ** 20;

/** [tokens, D] -> [units, D] */
function pool({ units }: Example, halves: Uint16Array, width: number, into: Float32Array): void {
  const floats = halfToFloatTable();
  for (let unit = 0; unit < units.length; unit++) {
    const { firstToken, tokenCount, weight } = units[unit];
    const share = weight / tokenCount;
    const to = unit * width;
    const end = (firstToken + tokenCount) * width;
    let from = firstToken * width;
    for (let at = 0; at < width; at++) into[to + at] = share * floats[halves[from + at]];
    for (from += width; from < end; from += width) {
      for (let at = 0; at < width; at++) into[to + at] += share * floats[halves[from + at]];
    }
  }
}

/** Averages token vectors into units and weights them. The batch has one input: `vectors`, [T, B, D]. */
export function poolingFeed(source: TokenVectors, width: number): Feed {
  const kept = new Map<Example, Float32Array>();
  let keptBytes = 0;
  let scratch = new Float32Array(0);
  let buffer = new Float32Array(0);

  function unitVectors(example: Example): Float32Array {
    let vectors = kept.get(example);
    if (vectors) return vectors;
    const count = example.units.length * width;
    if (keptBytes < KEPT_BYTES) {
      vectors = new Float32Array(count);
      kept.set(example, vectors);
      keptBytes += vectors.byteLength;
    } else {
      if (scratch.length < count) scratch = new Float32Array(count);
      vectors = scratch;
    }
    pool(example, source.read(example), width, vectors);
    return vectors;
  }

  return {
    batch(examples, { length, size }) {
      const count = length * size * width;
      if (buffer.length < count) buffer = new Float32Array(count);
      for (let column = 0; column < size; column++) {
        const units = examples[column]?.units.length ?? 0;
        const vectors = units > 0 ? unitVectors(examples[column]) : scratch;
        for (let time = 0; time < length; time++) {
          const to = (time * size + column) * width;
          if (time < units) buffer.set(vectors.subarray(time * width, (time + 1) * width), to);
          else buffer.fill(0, to, to + width);
        }
      }
      return { inputs: { vectors: { shape: [length, size, width], data: buffer.subarray(0, count) } } };
    },
    close(): void {
      kept.clear();
      source.close();
    },
  };
}
