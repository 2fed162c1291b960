import { existsSync } from "node:fs";
import { open, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { ModelError, messageOf } from "../../../core/errors.ts";
import { fromHalf } from "./half.ts";

export const WEIGHTS = "model.safetensors";
export const WEIGHTS_INDEX = "model.safetensors.index.json";
export const BYTES_PER_VALUE: Readonly<Record<string, number>> = { F32: 4, F16: 2, BF16: 2 };
const MAX_HEADER_BYTES = 100_000_000;

export interface StoredTensor {
  name: string;
  dtype: string;
  shape: number[];
  file: string;
  offset: number;
}

interface HeaderEntry {
  dtype: string;
  shape: number[];
  data_offsets: [start: number, end: number];
}

export function damaged(file: string, why: string): ModelError {
  return new ModelError("model-damaged", `${file} is damaged: ${why}. Download it again.`);
}

export function shardsIn(index: string): string[] {
  try {
    return [...new Set(Object.values<string>(JSON.parse(index).weight_map).map((file) => basename(file)))];
  } catch {
    throw damaged(WEIGHTS_INDEX, "it has no readable weight_map");
  }
}

export async function listTensors(folder: string): Promise<StoredTensor[]> {
  const index = join(folder, WEIGHTS_INDEX);
  const shards = existsSync(index) ? shardsIn(await readFile(index, "utf8")) : [WEIGHTS];
  return (await Promise.all(shards.map((shard) => readHeader(join(folder, shard))))).flat();
}

async function readHeader(file: string): Promise<StoredTensor[]> {
  const { size } = await stat(file);
  const length = size < 8 ? size : Number((await readBytes(file, 0, 8)).readBigUInt64LE());
  if (length > Math.min(size - 8, MAX_HEADER_BYTES)) {
    throw damaged(file, "it is not a safetensors file (a clone without Git LFS holds only a pointer)");
  }
  const text = (await readBytes(file, 8, length)).toString();
  try {
    const { __metadata__: _notes, ...entries }: Record<string, HeaderEntry> = JSON.parse(text);
    return Object.entries(entries).map(
      ([
        name,
        {
          dtype,
          shape,
          data_offsets: [start, end],
        },
      ]) => {
        const bytes = shape.reduce((product, side) => product * side, BYTES_PER_VALUE[dtype] ?? 0);
        if (8 + length + end > size || bytes > end - start) throw new Error(`${name} is cut short`);
        return { name, dtype, shape, file, offset: 8 + length + start };
      },
    );
  } catch (error) {
    throw damaged(file, messageOf(error));
  }
}

async function readBytes(file: string, position: number, length: number): Promise<Buffer> {
  const handle = await open(file);
  try {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, position);
    if (bytesRead < length) throw damaged(file, "it is cut short");
    return buffer;
  } finally {
    await handle.close();
  }
}

/** `count` values of a tensor, from the one at `first`. */
export async function readValues(
  { file, offset, dtype }: StoredTensor,
  first: number,
  count: number,
): Promise<Float32Array> {
  const width = BYTES_PER_VALUE[dtype] as number;
  const { buffer, byteOffset } = await readBytes(file, offset + first * width, count * width);
  if (dtype === "F32") return new Float32Array(buffer, byteOffset, count);
  const halves = new Uint16Array(buffer, byteOffset, count);
  const values = new Float32Array(count);
  const bits = new Uint32Array(values.buffer);
  if (dtype === "BF16") for (let i = 0; i < count; i++) bits[i] = (halves[i] as number) << 16;
  else for (let i = 0; i < count; i++) values[i] = fromHalf(halves[i] as number);
  return values;
}
