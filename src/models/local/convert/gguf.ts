// Writes GGUF, version 3: a header of metadata and tensor positions, then the tensors.
import { open } from "node:fs/promises";
import { bytesFor, type Encoding } from "./encodings.ts";

/** A number is an unsigned integer, unless it is wrapped. */
export type Value =
  string | number | boolean | { float: number } | { signed: number } | { strings: string[] } | { integers: number[] };
export type Metadata = Record<string, Value | undefined>;

export interface Tensor {
  name: string;
  /** Outermost first, as in safetensors. */
  shape: number[];
  /** Whole rows, in order. */
  values(): AsyncIterable<Float32Array> | Iterable<Float32Array>;
}

export type EncodedTensor = Tensor & { encoding: Encoding };

const VALUE_TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const ALIGNMENT = 32;

const uint32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number): Buffer => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const padding = (bytes: number): Buffer => Buffer.alloc((ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT);

export const valueCount = ({ shape }: Tensor): number => shape.reduce((product, side) => product * side, 1);
export const byteCount = (tensor: EncodedTensor): number => bytesFor(valueCount(tensor), tensor.encoding);

/** `onWritten` gets a count of tensors' bytes, and may throw to stop. */
export async function writeGguf(
  path: string,
  { metadata, tensors }: { metadata: Metadata; tensors: EncodedTensor[] },
  onWritten: (bytes: number) => void,
): Promise<void> {
  const file = await open(path, "w");
  try {
    await file.writeFile(header(metadata, tensors));
    for (const tensor of tensors) {
      for await (const values of tensor.values()) {
        const { buffer, byteOffset, byteLength } = tensor.encoding.encode(values);
        await file.writeFile(new Uint8Array(buffer, byteOffset, byteLength));
        onWritten(byteLength);
      }
      await file.writeFile(padding(byteCount(tensor)));
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

function header(metadata: Metadata, tensors: EncodedTensor[]): Buffer {
  const entries = Object.entries(metadata).flatMap(([key, value]) =>
    value === undefined ? [] : [Buffer.concat([string(key), ...encode(value)])],
  );
  const parts = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(entries.length), ...entries];
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape } = tensor;
    const { type } = tensor.encoding;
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
  if ("signed" in value) return [uint32(VALUE_TYPE.int32), uint32(value.signed)];
  if ("float" in value) return [uint32(VALUE_TYPE.float32), Buffer.from(Float32Array.of(value.float).buffer)];
  const [type, items] =
    "strings" in value
      ? [VALUE_TYPE.string, value.strings.map(string)]
      : [VALUE_TYPE.int32, value.integers.map(uint32)];
  return [uint32(VALUE_TYPE.array), uint32(type), uint64(items.length), Buffer.concat(items)];
}
