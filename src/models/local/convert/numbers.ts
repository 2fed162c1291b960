// The ways in which GGUF stores weights. These loops see every weight of a model, so they work on bits.

export interface Encoding {
  /** GGUF's numbers for a tensor, and for a file, of this kind. */
  type: number;
  fileType: number;
  bytesPerValue: number;
  encode(values: Float32Array): ArrayBufferView;
}

export const BLOCK_VALUES = 32;
const BLOCK_BYTES = 34;
const LARGEST_HALF = 0x7bff;

export const F32: Encoding = { type: 0, fileType: 0, bytesPerValue: 4, encode: (values) => values };
export const F16: Encoding = { type: 1, fileType: 1, bytesPerValue: 2, encode: halve };
export const Q8_0: Encoding = { type: 8, fileType: 7, bytesPerValue: BLOCK_BYTES / BLOCK_VALUES, encode: quantise };

function halve(values: Float32Array): Uint16Array {
  const halves = new Uint16Array(values.length);
  for (let i = 0; i < values.length; i++) halves[i] = toHalf(values[i] as number);
  return halves;
}

/** Each block is a half-precision scale, then 32 signed bytes. */
function quantise(values: Float32Array): Int8Array {
  const blocks = new Int8Array((values.length / BLOCK_VALUES) * BLOCK_BYTES);
  for (let from = 0, to = 0; from < values.length; from += BLOCK_VALUES, to += BLOCK_BYTES) {
    let largest = 0;
    for (let i = 0; i < BLOCK_VALUES; i++) largest = Math.max(largest, Math.abs(values[from + i] as number));
    const scale = toHalf(largest / 127);
    const inverse = largest && 127 / largest;
    blocks[to] = scale;
    blocks[to + 1] = scale >> 8;
    for (let i = 0; i < BLOCK_VALUES; i++) blocks[to + 2 + i] = Math.round((values[from + i] as number) * inverse);
  }
  return blocks;
}

const single = new Float32Array(1);
const singleBits = new Int32Array(single.buffer);

export function toHalf(value: number): number {
  single[0] = value;
  const bits = singleBits[0] as number;
  const sign = (bits >>> 16) & 0x8000;
  const magnitude = bits & 0x7fffffff;
  if (magnitude < 113 << 23) return sign | Math.round(Math.abs(value) * 2 ** 24);
  // The exponent's bias goes from 127 to 15, and the fraction is rounded from 23 bits to 10.
  return sign | Math.min(LARGEST_HALF, (magnitude - (112 << 23) + (1 << 12)) >> 13);
}

export function fromHalf(half: number): number {
  const exponent = (half >> 10) & 31;
  const fraction = half & 1023;
  const magnitude = (exponent === 0 ? fraction : (1024 + fraction) * (1 << (exponent - 1))) / 2 ** 24;
  return half & 0x8000 ? -magnitude : magnitude;
}
