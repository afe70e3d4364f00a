// The distance to the nearest class, after "A Simple Unified Framework for Detecting Out-of-Distribution Samples and
// Adversarial Attacks", Lee, Lee, Lee and Shin. Vectors are scaled to length 1, and the classes' shared covariance is a
// few leading directions over an even rest, which few rows can fit and a small file can hold.

import { type HostTensor, range } from '../../support/arrays.js';
import { groupBy } from '../../support/collections.js';
import { dot, unit } from '../../support/dense.js';

/** `means` is [G, D], and `directions` [K, D]. A direction's length says how much of a step along it is forgiven. */
export type Gaussian = Record<'means' | 'directions', HostTensor<Float32Array>>;

const MOST_DIRECTIONS = 32;
/** Smaller classes, and those past the largest, share one mean. */
const [FEWEST_ROWS_A_MEAN, MOST_MEANS] = [4, 64];

function groupsOf(classes: number[]): number[][] {
  const all = groupBy([...classes.keys()], (row) => classes[row]).sort((a, b) => b.length - a.length);
  const own = all.filter(({ length }) => length >= FEWEST_ROWS_A_MEAN).slice(0, MOST_MEANS);
  const rest = all.slice(own.length).flat();
  return rest.length > 0 ? [...own, rest] : own;
}

/** The rows must be in random order. */
export async function fitGaussian(vectors: Float32Array[], classes: number[]): Promise<Gaussian> {
  const { EigenvalueDecomposition, Matrix, QrDecomposition } = await import('ml-matrix');
  const residuals = new Matrix(vectors.map(unit));
  const { rows, columns: width } = residuals;
  const means = groupsOf(classes).map((group) => {
    const mean = new Matrix(group.map((row) => residuals.getRow(row))).mean('column');
    for (const row of group) residuals.setRow(row, residuals.getRowVector(row).subRowVector(mean));
    return mean;
  });
  const tensorOf = (own: number[][]): HostTensor<Float32Array> => ({
    shape: [own.length, width],
    data: Float32Array.from(own.flat()),
  });
  const count = Math.min(MOST_DIRECTIONS, (rows - means.length) >> 1, width >> 1);
  if (count === 0) return { means: tensorOf(means), directions: tensorOf([]) };

  // One power iteration from the first rows finds the leading directions well enough. [D, K]
  const first = residuals.subMatrix(0, count - 1, 0, width - 1).transpose();
  const basis = new QrDecomposition(residuals.transposeMultiply(residuals.mmul(first))).orthogonalMatrix;
  const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(residuals.mmul(basis).gram(), {
    assumeSymmetric: true,
  });
  const rest = Math.max(residuals.norm() ** 2 - realEigenvalues.reduce((a, b) => a + b), 0) / (width - count);
  const lengths = realEigenvalues.map((variance) => (variance > rest ? Math.sqrt(1 - rest / variance) : 0));
  const directions = basis.mmul(eigenvectorMatrix).mulRowVector(lengths).transpose();
  return { means: tensorOf(means), directions: tensorOf(directions.to2DArray()) };
}

/** Gives a function from a vector to its squared distance, times the variance of the even rest. */
export function distanceFinder(gaussian: Gaussian): (vector: Float32Array) => number {
  const [means, directions] = [gaussian.means, gaussian.directions].map(({ shape: [rows, width], data }) =>
    range(rows).map((row) => data.subarray(row * width, (row + 1) * width)),
  );
  const project = (vector: Float32Array): number[] => directions.map((direction) => dot(direction, vector));
  const centres = means.map((mean) => ({ mean, square: dot(mean, mean), along: project(mean) }));
  return (given) => {
    const vector = unit(given);
    const [own, ownSquare] = [project(vector), dot(vector, vector)];
    const distances = centres.map(({ mean, square, along }) =>
      own.reduce((sum, value, at) => sum - (value - along[at]) ** 2, ownSquare - 2 * dot(vector, mean) + square),
    );
    return Math.min(...distances);
  };
}
