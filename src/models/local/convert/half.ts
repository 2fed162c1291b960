// Half-precision floats. These functions see every weight of a model, so they work on bits.

const LARGEST_HALF = 0x7bff;
const NO_FRACTION = 1.5 * 2 ** 52;
const single = new Float32Array(1);
const singleBits = new Int32Array(single.buffer);

/** To the nearest integer, and a tie to the even one: the sum has no bits left for a fraction. */
export const roundToEven = (value: number): number => value + NO_FRACTION - NO_FRACTION;

export function toHalf(value: number): number {
  single[0] = value;
  const bits = singleBits[0] as number;
  const sign = (bits >>> 16) & 0x8000;
  const magnitude = bits & 0x7fffffff;
  if (magnitude < 113 << 23) return sign | roundToEven(Math.abs(value) * 2 ** 24);
  // The exponent's bias goes from 127 to 15, and the fraction is rounded from 23 bits to 10, a tie to even.
  return sign | Math.min(LARGEST_HALF, (magnitude - (112 << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13);
}

export function fromHalf(half: number): number {
  const exponent = (half >> 10) & 31;
  const fraction = half & 1023;
  const magnitude = (exponent === 0 ? fraction : (1024 + fraction) * (1 << (exponent - 1))) / 2 ** 24;
  return half & 0x8000 ? -magnitude : magnitude;
}
