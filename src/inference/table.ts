import { type HostTensor, zeros } from '../support/arrays.js';

/** The name of an encoder's trainable table among the weights. */
export const TABLE = 'encoder.table';

type Matrix = HostTensor<Float32Array>;

/** These rows of a table, then zeros up to `capacity` rows. */
export function takeRows(table: Matrix, rows: number[], capacity: number): Matrix {
  const width = table.shape[1];
  const taken = zeros([capacity, width]);
  for (const [slot, row] of rows.entries())
    taken.data.set(table.data.subarray(row * width, (row + 1) * width), slot * width);
  return taken;
}

export function putRows(table: Matrix, rows: number[], taken: Matrix): void {
  const width = table.shape[1];
  for (const [slot, row] of rows.entries())
    table.data.set(taken.data.subarray(slot * width, (slot + 1) * width), row * width);
}
