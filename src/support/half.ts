const LARGEST_HALF = 0x7bff;
const HALF_NAN = 0x7e00;

let table: Float32Array | undefined;

/** The value of every IEEE 754 half-precision bit pattern. */
export function halfToFloatTable(): Float32Array {
  if (table) return table;
  table = new Float32Array(1 << 16);
  for (let exponent = 0; exponent < 32; exponent++) {
    const unit = 2 ** (Math.max(exponent, 1) - 25);
    for (let fraction = 0; fraction < 1024; fraction++) {
      let magnitude = (exponent === 0 ? fraction : 1024 + fraction) * unit;
      if (exponent === 31) magnitude = fraction === 0 ? Number.POSITIVE_INFINITY : Number.NaN;
      table[(exponent << 10) | fraction] = magnitude;
      table[0x8000 | (exponent << 10) | fraction] = -magnitude;
    }
  }
  return table;
}

/** Rounds to the nearest half-precision value, ties to even. Values past ±65,504 stop there. */
export function toHalf(values: Float32Array): Uint16Array {
  const bits = new Int32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(values.length);
  for (let index = 0; index < bits.length; index++) {
    const magnitude = bits[index] & 0x7fffffff;
    let half: number;
    if (magnitude > 0x7f800000) {
      half = HALF_NAN;
    } else if (magnitude >= 0x38800000) {
      const rebiased = magnitude - 0x38000000;
      half = Math.min((rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13, LARGEST_HALF);
    } else {
      // Below 2^-14 the step is fixed. Adding 2^52 makes the processor do the rounding.
      half = Math.abs(values[index]) * 2 ** 24 + 2 ** 52 - 2 ** 52;
    }
    halves[index] = half | ((bits[index] >>> 16) & 0x8000);
  }
  return halves;
}
