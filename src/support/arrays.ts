/** A row-major tensor in host memory. */
export interface HostTensor<Data extends HostData = HostData> {
  shape: number[];
  data: Data;
}

/** A `Uint16Array` holds the bits of half-precision floats. */
export type HostData = Float32Array | Int32Array | Int8Array | Uint16Array;

/** Float tensors by stable path, such as `model.conv.kernel`. */
export type Weights = Record<string, HostTensor<Float32Array>>;

export function sizeOf(shape: readonly number[]): number {
  return shape.reduce((size, extent) => size * extent, 1);
}

export function zeros(shape: number[]): HostTensor<Float32Array> {
  return { shape, data: new Float32Array(sizeOf(shape)) };
}

export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function mapValues<From, To>(
  record: Record<string, From>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value, key)]));
}

export function prefixed<T>(prefix: string, record: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [prefix + name, value]));
}

/** The entries whose names start with `prefix`, without it. */
export function withPrefix<T>(prefix: string, record: Record<string, T>): Record<string, T> {
  const entries = Object.entries(record).filter(([name]) => name.startsWith(prefix));
  return Object.fromEntries(entries.map(([name, value]) => [name.slice(prefix.length), value]));
}

/**
 * Rounds up to one of `perDoubling` sizes between each two powers of two. Every shape is a graph to compile, so a
 * little padding buys a few shapes.
 */
export function bucket(size: number, perDoubling: number): number {
  const step = Math.max(1, 2 ** Math.floor(Math.log2(size)) / perDoubling);
  return Math.ceil(size / step) * step;
}

/** 0, 1, … up to `count`. */
export function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

export function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export function countWeights(weights: Weights): number {
  return Object.values(weights).reduce((count, { data }) => count + data.length, 0);
}

export function transposed({ shape: [rows, columns], data }: HostTensor<Float32Array>): HostTensor<Float32Array> {
  const result = zeros([columns, rows]);
  // A few rows at a time, so that both the reads and the writes stay in the cache.
  for (let first = 0; first < rows; first += 16) {
    const past = Math.min(first + 16, rows);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < past; row++) result.data[column * rows + row] = data[row * columns + column];
    }
  }
  return result;
}
