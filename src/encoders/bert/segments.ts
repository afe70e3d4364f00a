// A token of BERT's second segment has the complement of its id, which is negative. A text's ids then say all that
// BERT reads of it, and they alone key the feature cache and go to other threads and machines.
import type { HostTensor } from '../../support/arrays.js';

export const inSegment = (segment: number, id: number): number => (segment > 0 ? ~id : id);

/** The token's row of the word table. */
export const wordIdOf = (id: number): number => (id < 0 ? ~id : id);

export const segmentOf = (id: number): number => Number(id < 0);

/** BERT's `segments`, [B, T], if any token is in the second. Each text comes with the place of its first token. */
export function placeSegments(shape: number[], placed: [{ ids: Int32Array }, number][]): Record<string, HostTensor> {
  if (!placed.some(([{ ids }]) => ids.some(segmentOf))) return {};
  const data = new Int32Array(shape[0] * shape[1]);
  for (const [{ ids }, start] of placed) data.set(ids.map(segmentOf), start);
  return { segments: { shape, data } };
}
