import fc from 'fast-check';
import { expect, test } from 'vitest';
import { halfToFloatTable, toHalf } from '../../src/support/half.js';
import { randomStream, shuffled } from '../../src/support/random.js';

const table = halfToFloatTable();
const rounded = (value) => table[toHalf(Float32Array.of(value))[0]];

test('half precision has the values that IEEE 754 gives it', () => {
  expect([0x3c00, 0xc000, 0x7bff, 0x0400, 0x0001, 0x7c00, 0x7e00].map((bits) => table[bits])).toEqual([
    1,
    -2,
    65504,
    2 ** -14,
    2 ** -24,
    Infinity,
    NaN,
  ]);
});

test('every finite half survives a round trip', () => {
  expect([...toHalf(table).entries()].filter(([bits, half]) => Number.isFinite(table[bits]) && half !== bits)).toEqual(
    [],
  );
});

test('rounding takes the nearest half, and the even one of two', () => {
  const pairs = fc.property(fc.nat(0x7bfe), fc.constantFrom(0.25, 0.5, 0.75), (low, share) => {
    const nearest = share === 0.5 ? low + (low % 2) : low + Math.round(share);
    expect(rounded(-table[low] - share * (table[low + 1] - table[low]))).toBe(-table[nearest]);
  });
  fc.assert(pairs, { seed: 1, numRuns: 3000 });
  expect([1e9, -Infinity, NaN].map(rounded)).toEqual([65504, -65504, NaN]);
});

test('a random stream depends on its seed, purpose and step alone, and is uniform', () => {
  const draw = (...key) => Array.from({ length: 20_000 }, randomStream(...key));
  const numbers = draw(1, 'a', 2);
  expect(draw(1, 'a', 2)).toEqual(numbers);
  expect(new Set([numbers, draw(2, 'a', 2), draw(1, 'b', 2), draw(1, 'a', 3)].map(([first]) => first)).size).toBe(4);
  for (let tenth = 0; tenth < 10; tenth++) {
    expect(Math.abs(numbers.filter((number) => Math.floor(10 * number) === tenth).length - 2000)).toBeLessThan(170);
  }
});

test('a shuffle reaches every order', () => {
  const random = randomStream(0, 'shuffle');
  expect(new Set(Array.from({ length: 500 }, () => shuffled([...'abcd'], random).join(''))).size).toBe(24);
});
