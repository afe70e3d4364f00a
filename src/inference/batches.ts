import type { Example } from '../encoders/encoder.js';

/**
 * Rounds up to one of `perDoubling` sizes between each two powers of two. Every shape is a graph to compile, so a
 * little padding buys a few shapes.
 */
export function bucket(size: number, perDoubling: number): number {
  const step = Math.max(1, 2 ** Math.floor(Math.log2(size)) / perDoubling);
  return Math.ceil(size / step) * step;
}

export function shortestFirst(indices: number[], examples: Example[]): number[] {
  return indices.toSorted((a, b) => examples[a].units.length - examples[b].units.length);
}

export function chunks<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
