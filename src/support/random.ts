import { createHash } from 'node:crypto';

/** Gives numbers in [0, 1). */
export type Random = () => number;

/**
 * A stream that depends on nothing but its arguments, so a resumed run has no random state to restore.
 * The generator is Chris Doty-Humphrey's SFC32.
 */
export function randomStream(seed: number, purpose: string, step = 0): Random {
  const digest = createHash('sha256').update(`${seed}\t${purpose}\t${step}`).digest();
  const state = Int32Array.from([0, 4, 8, 12], (offset) => digest.readInt32LE(offset));
  return (): number => {
    const result = (state[0] + state[1] + state[3]++) | 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return (result >>> 0) / 2 ** 32;
  };
}

export function shuffled<Item>(items: readonly Item[], random: Random): Item[] {
  const result = [...items];
  for (let last = result.length - 1; last > 0; last--) {
    const pick = Math.floor(random() * (last + 1));
    [result[last], result[pick]] = [result[pick], result[last]];
  }
  return result;
}
