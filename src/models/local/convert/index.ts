// A folder of Llama safetensors, as transformers saves it, becomes one GGUF file.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ModelCall } from "../../../core/contracts/model.ts";
import { ModelError } from "../../../core/errors.ts";
import { isObject } from "../../../core/json.ts";
import { type Metadata, valueCount, writeGguf } from "./gguf.ts";
import { type LlamaConfig, llamaMetadata, llamaTensors, type Refuse } from "./llama.ts";
import { F16, Q8_0 } from "./numbers.ts";
import { damaged, listTensors } from "./safetensors.ts";
import { type Tokenizer, type TokenizerConfig, tokenizerMetadata } from "./tokenizer.ts";

const refusal =
  (name: string): Refuse =>
  (why) =>
    new ModelError("model-unsupported", `Cannot convert ${name}: ${why}. Use a GGUF build of it instead.`);

export async function convert(
  folder: string,
  target: string,
  name: string,
  { signal, onProgress }: ModelCall,
): Promise<void> {
  const { config, metadata } = await readDescription(folder, name);
  const tensors = llamaTensors(config, await listTensors(folder), refusal(name));
  const total = tensors.reduce((sum, tensor) => sum + valueCount(tensor), 0);
  let done = 0;
  // Quantising saves a small model little, and is enough to change which token it picks.
  const matrices = total < 1e9 ? F16 : Q8_0;
  const bytes = (values: number): number => Math.round(values * matrices.bytesPerValue);
  await writeGguf(target, { metadata, tensors, matrices }, (values) => {
    signal.throwIfAborted();
    done += values;
    onProgress?.({ label: `Converting ${name}`, done: bytes(done), total: bytes(total), unit: "bytes" });
  });
}

/** Everything but the weights. Throws if the model cannot be converted. */
export async function readDescription(
  folder: string,
  name: string,
): Promise<{ config: LlamaConfig; metadata: Metadata }> {
  const refuse = refusal(name);
  const readText = async (file: string): Promise<string | undefined> =>
    existsSync(join(folder, file)) ? (await readFile(join(folder, file), "utf8")).replace(/^\ufeff/, "") : undefined;
  const readJson = async <Shape>(file: string, fallback?: string): Promise<Shape> => {
    const text = (await readText(file)) ?? fallback;
    if (text === undefined) throw refuse(`it has no ${file}`);
    return parseObject(text, join(folder, file)) as Shape;
  };
  const config = await readJson<LlamaConfig>("config.json");
  const architecture = llamaMetadata(config, refuse);
  const settings = await readJson<TokenizerConfig>("tokenizer_config.json", "{}");
  settings.chat_template = (await readText("chat_template.jinja")) ?? settings.chat_template;
  const tokenizer = tokenizerMetadata(await readJson<Tokenizer>("tokenizer.json"), settings, config, refuse);
  return { config, metadata: { ...architecture, "general.name": name, ...tokenizer } };
}

function parseObject(text: string, file: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    if (isObject(value)) return value;
  } catch {}
  throw damaged(file, "it is not a JSON object");
}
