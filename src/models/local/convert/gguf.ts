// Writes GGUF, version 3: a header of metadata and tensor positions, then the tensors.
import { open } from "node:fs/promises";

/** A number is an unsigned integer, unless it is wrapped. */
export type Value = string | number | boolean | { float: number } | { strings: string[] } | { integers: number[] };
export type Metadata = Record<string, Value | undefined>;

export interface Tensor {
  name: string;
  /** Outermost first, as in safetensors. */
  shape: number[];
  /** Whole rows, in order. */
  values(): AsyncIterable<Float32Array> | Iterable<Float32Array>;
}

const VALUE_TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { F32: 0, Q8_0: 8 };
const ALIGNMENT = 32;
const BLOCK_VALUES = 32;
const BLOCK_BYTES = 34;

const uint32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const padding = (bytes: number): Buffer => Buffer.alloc((ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT);

export const valueCount = ({ shape }: Tensor): number => shape.reduce((product, side) => product * side, 1);
const isQuantised = ({ shape }: Tensor): boolean => shape.length === 2 && (shape[1] as number) % BLOCK_VALUES === 0;
const byteCount = (tensor: Tensor): number =>
  isQuantised(tensor) ? (valueCount(tensor) / BLOCK_VALUES) * BLOCK_BYTES : valueCount(tensor) * 4;

/** Matrices become Q8_0 and the rest stays F32. `onWritten` gets a count of values, and may throw to stop. */
export async function writeGguf(
  path: string,
  metadata: Metadata,
  tensors: Tensor[],
  onWritten: (values: number) => void,
): Promise<void> {
  const file = await open(path, "w");
  try {
    await file.writeFile(header(metadata, tensors));
    for (const tensor of tensors) {
      for await (const values of tensor.values()) {
        const { buffer, byteOffset, byteLength } = isQuantised(tensor) ? quantise(values) : values;
        await file.writeFile(new Uint8Array(buffer, byteOffset, byteLength));
        onWritten(values.length);
      }
      await file.writeFile(padding(byteCount(tensor)));
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

function header(metadata: Metadata, tensors: Tensor[]): Buffer {
  const entries = Object.entries(metadata).flatMap(([key, value]) =>
    value === undefined ? [] : [Buffer.concat([string(key), ...encode(value)])],
  );
  const parts = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(entries.length), ...entries];
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape } = tensor;
    const type = isQuantised(tensor) ? TENSOR_TYPE.Q8_0 : TENSOR_TYPE.F32;
    parts.push(string(name), uint32(shape.length), ...shape.toReversed().map(uint64), uint32(type), uint64(offset));
    offset += byteCount(tensor) + padding(byteCount(tensor)).length;
  }
  const bytes = Buffer.concat(parts);
  return Buffer.concat([bytes, padding(bytes.length)]);
}

function encode(value: Value): Buffer[] {
  if (typeof value === "string") return [uint32(VALUE_TYPE.string), string(value)];
  if (typeof value === "number") return [uint32(VALUE_TYPE.uint32), uint32(value)];
  if (typeof value === "boolean") return [uint32(VALUE_TYPE.bool), Buffer.of(Number(value))];
  if ("float" in value) return [uint32(VALUE_TYPE.float32), Buffer.from(Float32Array.of(value.float).buffer)];
  const [type, items] =
    "strings" in value
      ? [VALUE_TYPE.string, value.strings.map(string)]
      : [VALUE_TYPE.int32, value.integers.map(uint32)];
  return [uint32(VALUE_TYPE.array), uint32(type), uint64(items.length), Buffer.concat(items)];
}

/** Q8_0: each block is a half-precision scale, then 32 signed bytes. */
function quantise(values: Float32Array): Int8Array {
  const blocks = new Int8Array((values.length / BLOCK_VALUES) * BLOCK_BYTES);
  for (let from = 0, to = 0; from < values.length; from += BLOCK_VALUES, to += BLOCK_BYTES) {
    let largest = 0;
    for (let i = 0; i < BLOCK_VALUES; i++) largest = Math.max(largest, Math.abs(values[from + i] as number));
    const scale = toHalf(largest / 127);
    const inverse = largest && 127 / largest;
    blocks[to] = scale;
    blocks[to + 1] = scale >> 8;
    for (let i = 0; i < BLOCK_VALUES; i++)
      blocks[to + 2 + i] = Math.floor((values[from + i] as number) * inverse + 0.5);
  }
  return blocks;
}

/** For a number that is not negative. A fraction that rounds up to 1024 carries into the exponent, as it should. */
function toHalf(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent));
}
