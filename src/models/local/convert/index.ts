// A folder of Llama or SmolLM3 safetensors, as transformers saves it, becomes one GGUF file.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ModelCall } from "../../../core/contracts/model.ts";
import { ModelError } from "../../../core/errors.ts";
import { isObject } from "../../../core/json.ts";
import { byteCount, type Metadata, type Value, valueCount, writeGguf } from "./gguf.ts";
import { type LlamaConfig, llamaMetadata, llamaTensors, type Refuse } from "./llama.ts";
import { type Quantisation, usualQuantisation, withEncodings } from "./quantisations.ts";
import { damaged, listTensors } from "./safetensors.ts";
import { type Tokenizer, type TokenizerConfig, tokenizerMetadata } from "./tokenizer.ts";

const refusal =
  (name: string): Refuse =>
  (why) =>
    new ModelError("model-unsupported", `Cannot convert ${name}: ${why}. Use a GGUF build of it instead.`);

/** What `readDescription` reads besides config.json, where a model has it. */
export const DESCRIPTION_FILES = [
  "tokenizer.json",
  "tokenizer_config.json",
  "chat_template.jinja",
  "generation_config.json",
];

export interface Conversion {
  folder: string;
  target: string;
  name: string;
  /** By default it depends on the model's size. */
  quantisation?: Quantisation;
}

export async function convert(
  { folder, target, name, quantisation }: Conversion,
  { signal, onProgress }: ModelCall,
): Promise<void> {
  const { config, metadata } = await readDescription(folder, name);
  const stored = llamaTensors(config, await listTensors(folder), refusal(name));
  const chosen = quantisation ?? usualQuantisation(stored.reduce((sum, tensor) => sum + valueCount(tensor), 0));
  const tensors = withEncodings(stored, chosen);
  const total = tensors.reduce((sum, tensor) => sum + byteCount(tensor), 0);
  let done = 0;
  await writeGguf(target, { metadata: { ...metadata, "general.file_type": chosen.fileType }, tensors }, (bytes) => {
    signal.throwIfAborted();
    done += bytes;
    onProgress?.({ label: `Converting ${name}`, done, total, unit: "bytes" });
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
  const sampling = samplingMetadata(await readJson("generation_config.json", "{}"));
  return { config, metadata: { ...architecture, "general.name": name, ...sampling, ...tokenizer } };
}

/** How the model's publisher advises to sample. */
function samplingMetadata(advice: Record<string, unknown>): Metadata {
  const float = (value: unknown): Value | undefined => (typeof value === "number" ? { float: value } : undefined);
  return {
    "general.sampling.temp": float(advice.temperature),
    "general.sampling.top_k": typeof advice.top_k === "number" ? { signed: advice.top_k } : undefined,
    "general.sampling.top_p": float(advice.top_p),
    "general.sampling.min_p": float(advice.min_p),
    "general.sampling.penalty_repeat": float(advice.repetition_penalty),
  };
}

function parseObject(text: string, file: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    if (isObject(value)) return value;
  } catch {}
  throw damaged(file, "it is not a JSON object");
}
