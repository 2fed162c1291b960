// The ways in which GGUF stores weights. llama.cpp computes in single precision, so each `fround` is needed to get its bytes.
import { fromHalf, roundToEven, toHalf } from "./half.ts";

export interface Encoding {
  /** GGUF's number for it. */
  type: number;
  blockValues: number;
  blockBytes: number;
  /** Takes whole blocks. */
  encode(values: Float32Array): ArrayBufferView;
}

type WriteBlock = (values: Float32Array, from: number, bytes: Uint8Array, to: number) => void;

const { abs, fround, max, min } = Math;

export const F32: Encoding = { type: 0, blockValues: 1, blockBytes: 4, encode: (values) => values };
export const F16: Encoding = { type: 1, blockValues: 1, blockBytes: 2, encode: halve };
export const Q4_0: Encoding = inBlocks({ type: 2, blockValues: 32, blockBytes: 18 }, writeQ4);
export const Q8_0: Encoding = inBlocks({ type: 8, blockValues: 32, blockBytes: 34 }, writeQ8);
export const Q6_K: Encoding = inBlocks({ type: 14, blockValues: 256, blockBytes: 210 }, writeQ6);

export const bytesFor = (count: number, { blockValues, blockBytes }: Omit<Encoding, "encode">): number =>
  (count / blockValues) * blockBytes;

function halve(values: Float32Array): Uint16Array {
  const halves = new Uint16Array(values.length);
  for (let i = 0; i < values.length; i++) halves[i] = toHalf(values[i] as number);
  return halves;
}

function inBlocks(layout: Omit<Encoding, "encode">, write: WriteBlock): Encoding {
  const { blockValues, blockBytes } = layout;
  const encode = (values: Float32Array): Uint8Array => {
    const bytes = new Uint8Array(bytesFor(values.length, layout));
    for (let from = 0, to = 0; from < values.length; from += blockValues, to += blockBytes) {
      write(values, from, bytes, to);
    }
    return bytes;
  };
  return { ...layout, encode };
}

/** The first value that is farthest from zero, with its sign. */
function peakOf(values: Float32Array, from: number, count: number): number {
  let peak = 0;
  let size = 0;
  for (let i = from; i < from + count; i++) {
    const value = values[i] as number;
    if (abs(value) > size) {
      size = abs(value);
      peak = value;
    }
  }
  return peak;
}

function writeHalf(value: number, bytes: Uint8Array, to: number): void {
  const half = toHalf(value);
  bytes[to] = half;
  bytes[to + 1] = half >> 8;
}

/** A scale, then 32 signed bytes. */
function writeQ8(values: Float32Array, from: number, bytes: Uint8Array, to: number): void {
  const scale = fround(abs(peakOf(values, from, 32)) / 127);
  const inverse = scale ? fround(1 / scale) : 0;
  writeHalf(scale, bytes, to);
  for (let i = 0; i < 32; i++) {
    const level = fround((values[from + i] as number) * inverse);
    // Nudged, so that a tie goes away from zero.
    bytes[to + 2 + i] = roundToEven(level * (1 + 2 ** -40));
  }
}

/** A scale, then 16 bytes: the first 16 values in their low halves, and the others in their high halves. */
function writeQ4(values: Float32Array, from: number, bytes: Uint8Array, to: number): void {
  const scale = fround(peakOf(values, from, 32) / -8);
  const inverse = scale ? fround(1 / scale) : 0;
  writeHalf(scale, bytes, to);
  for (let i = 0; i < 16; i++) {
    const low = fround(fround((values[from + i] as number) * inverse) + 8.5) | 0;
    const high = fround(fround((values[from + i + 16] as number) * inverse) + 8.5) | 0;
    // Only 16 is out of range, and becomes 15.
    bytes[to + 2 + i] = (low - (low >> 4)) | ((high - (high >> 4)) << 4);
  }
}

const NEGLIGIBLE = fround(1e-15);
const MAY_UNDERFLOW = 1e-5;
const GROUP = 16;
/** The levels that a group's peak is tried at, around -32. Of two that fit as well, the earlier wins. */
const PEAK_LEVELS = Float32Array.from(
  [0, -9, -8, -7, -6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 7, 8, 9],
  (tenths) => -(32 + fround(fround(0.1) * tenths)),
);
const groupScales = new Float32Array(GROUP);
const groupInverses = new Float32Array(GROUP);
const doubles = new Float64Array(GROUP);
const estimates = new Float64Array(PEAK_LEVELS.length);

function sixBits(value: number): number {
  const level = roundToEven(fround(value));
  return max(-32, min(31, level | 0));
}

/** Sixteen groups of 16 values: 128 bytes of their low four bits, 64 of their high two, a byte of scale for each group, and a scale for those. */
function writeQ6(values: Float32Array, from: number, bytes: Uint8Array, to: number): void {
  for (let group = 0; group < GROUP; group++) fitGroup(values, from + group * GROUP, group);
  const peak = peakOf(groupScales, 0, GROUP);
  if (abs(peak) < NEGLIGIBLE) return;
  const inverse = fround(-128 / peak);
  const blockScale = fround(1 / inverse);
  const storedScale = fromHalf(toHalf(blockScale));
  writeHalf(blockScale, bytes, to + 208);
  for (let group = 0; group < GROUP; group++) {
    const multiple = min(127, roundToEven(fround(inverse * (groupScales[group] as number))));
    bytes[to + 192 + group] = multiple;
    const step = fround(storedScale * multiple);
    const fitted = groupInverses[group] as number;
    if (!step && !fitted) continue;
    for (let i = group * GROUP; i < (group + 1) * GROUP; i++) {
      const value = values[from + i] as number;
      const level = 32 + sixBits(step ? value / step : value * fitted);
      const half = i >> 7;
      const quarter = (i >> 5) & 3;
      (bytes[to + half * 64 + (i & 63)] as number) |= (level & 15) << ((quarter >> 1) * 4);
      (bytes[to + 128 + half * 32 + (i & 31)] as number) |= (level >> 4) << (quarter * 2);
    }
  }
}

/** Finds the scale with the least squared error, where each value counts by its own square. */
function fitGroup(values: Float32Array, from: number, group: number): void {
  groupScales[group] = 0;
  groupInverses[group] = 0;
  const peak = peakOf(values, from, GROUP);
  if (abs(peak) < NEGLIGIBLE) return;
  // Single precision is slow here, so it only decides among the trials that come within its error of the best.
  const best = estimateFits(values, from, peak);
  const contender = abs(peak) > MAY_UNDERFLOW ? best * (1 - 1e-5) : 0;
  let bestFit = 0;
  for (let trial = 0; trial < PEAK_LEVELS.length; trial++) {
    if ((estimates[trial] as number) < contender) continue;
    const inverse = fround((PEAK_LEVELS[trial] as number) / peak);
    let product = 0;
    let norm = 0;
    for (let i = from; i < from + GROUP; i++) {
      const value = values[i] as number;
      const weight = fround(value * value);
      const level = sixBits(inverse * value);
      product = fround(product + fround(fround(weight * value) * level));
      norm = fround(norm + fround(fround(weight * level) * level));
    }
    if (trial > 0 && !(fround(product * product) > fround(bestFit * norm))) continue;
    const scale = fround(product / norm);
    bestFit = fround(scale * product);
    groupScales[group] = scale;
    groupInverses[group] = inverse;
  }
}

/** Fills `estimates` with how well each trial fits, in double precision, and gives the best. */
function estimateFits(values: Float32Array, from: number, peak: number): number {
  for (let i = 0; i < GROUP; i++) doubles[i] = values[from + i] as number;
  let best = 0;
  for (let trial = 0; trial < PEAK_LEVELS.length; trial++) {
    const inverse = fround((PEAK_LEVELS[trial] as number) / peak);
    let product = 0;
    let norm = 0;
    for (let i = 0; i < GROUP; i++) {
      const value = doubles[i] as number;
      const scaled = inverse * value;
      let level = roundToEven(scaled);
      // Only near a tie or an end of the range can `sixBits` differ from this.
      if (abs(scaled - level) > 0.499997 || abs(level) > 31) level = sixBits(scaled);
      const weighted = value * value * level;
      product += weighted * value;
      norm += weighted * level;
    }
    const fit = (product * product) / norm;
    estimates[trial] = fit;
    if (fit > best) best = fit;
  }
  return best;
}
