export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** NaN if either side has one, or if their lengths differ: test it with `<`. */
export function largestGap(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let largest = a.length === b.length ? 0 : Number.NaN;
  for (let index = 0; index < a.length; index++) largest = Math.max(largest, Math.abs(a[index] - b[index]));
  return largest;
}

export function cosine(a: ArrayLike<number>, b: ArrayLike<number>): number {
  const dot = (left: ArrayLike<number>, right: ArrayLike<number>): number =>
    sum(Array.from(left, (value, index) => value * right[index]));
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

/** Three significant digits, and whole numbers in full. */
export function figure(value: number): string {
  return value >= 99.95 ? Math.round(value).toLocaleString('en') : value.toPrecision(3);
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(2)}%`;
}
