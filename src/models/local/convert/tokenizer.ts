// tokenizer.json and tokenizer_config.json, as GGUF metadata.
import type { Metadata } from "./gguf.ts";
import { architectureOf, type LlamaConfig, type Refuse } from "./llama.ts";

interface Stage {
  type: string;
  pretokenizers?: Stage[];
  processors?: Stage[];
  pattern?: { Regex?: string };
  individual_digits?: boolean;
  add_prefix_space?: boolean;
  use_regex?: boolean;
  single?: { SpecialToken?: unknown }[];
}

export interface Tokenizer {
  model?: { type?: string; byte_fallback?: boolean; vocab: Record<string, number>; merges?: (string | string[])[] };
  added_tokens?: { id: number; content: string; special: boolean }[];
  normalizer?: Stage | null;
  pre_tokenizer?: Stage | null;
  post_processor?: Stage | null;
}

type NamedToken = string | { content: string } | null;

export interface TokenizerConfig {
  bos_token?: NamedToken;
  eos_token?: NamedToken;
  pad_token?: NamedToken;
  chat_template?: string | { name: string; template: string }[];
}

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const LLAMA_3_SPLIT = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** llama.cpp knows its ways to split text by name. A wrong one still runs, only worse, so we never guess. */
const PRE_TOKENIZERS = new Map([
  ["ByteLevel", "gpt-2"],
  ["Digits + ByteLevel", "smollm"],
  [`${LLAMA_3_SPLIT} + bytes`, "llama-bpe"],
]);

export function tokenizerMetadata(
  tokenizer: Tokenizer,
  settings: TokenizerConfig,
  config: LlamaConfig,
  refuse: Refuse,
): Metadata {
  const { model, added_tokens: added = [], post_processor: post } = tokenizer;
  if (model?.byte_fallback) throw refuse("its tokenizer is SentencePiece, and only byte-level BPE is converted");
  if (!model?.merges)
    throw refuse(`its tokenizer is ${model?.type ?? "unknown"}, and only byte-level BPE is converted`);
  if (tokenizer.normalizer) throw refuse(`its tokenizer has a ${tokenizer.normalizer.type} normalizer`);
  const split = describeSplit(tokenizer.pre_tokenizer);
  const splitName = PRE_TOKENIZERS.get(split);
  if (!splitName) throw refuse(`its pre-tokenizer is unknown (${JSON.stringify(split)})`);

  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN_TYPE.unused);
  const place = (id: number, text: string, type: number): void => {
    if (id >= tokens.length) throw refuse(`its token ${id} is beyond its vocab_size`);
    tokens[id] = text;
    types[id] = type;
  };
  for (const [text, id] of Object.entries(model.vocab)) place(id, text, TOKEN_TYPE.normal);
  for (const { id, content, special } of added)
    place(id, content, special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined);
  const idOf = (token: NamedToken | undefined, fallback: LlamaConfig["eos_token_id"]): number | undefined => {
    const id = token ? tokens.indexOf(typeof token === "string" ? token : token.content) : -1;
    return id >= 0 ? id : ([fallback].flat()[0] ?? undefined);
  };
  const { chat_template: template } = settings;
  return {
    "tokenizer.ggml.model": "gpt2",
    // llama.cpp has a second name for Llama 3's split, for models that start with no BOS token.
    "tokenizer.ggml.pre": splitName === "llama-bpe" && architectureOf(config) === "smollm3" ? "smaug-bpe" : splitName,
    "tokenizer.ggml.tokens": { strings: tokens },
    "tokenizer.ggml.token_type": { integers: types },
    "tokenizer.ggml.merges": { strings: model.merges.map((merge) => [merge].flat().join(" ")) },
    "tokenizer.ggml.bos_token_id": idOf(settings.bos_token, config.bos_token_id),
    "tokenizer.ggml.eos_token_id": idOf(settings.eos_token, config.eos_token_id),
    "tokenizer.ggml.padding_token_id": idOf(settings.pad_token, undefined),
    "tokenizer.ggml.add_bos_token": (post?.processors ?? [post]).some((stage) => stage?.single?.[0]?.SpecialToken),
    "tokenizer.chat_template": Array.isArray(template)
      ? template.find(({ name }) => name === "default")?.template
      : (template ?? undefined),
  };
}

function describeSplit(stage: Stage | null | undefined): string {
  if (!stage) return "none";
  if (stage.pretokenizers) return stage.pretokenizers.map(describeSplit).join(" + ");
  if (stage.add_prefix_space) return `${stage.type} with a prefix space`;
  if (stage.individual_digits === false) return "whole numbers";
  return stage.use_regex === false ? "bytes" : (stage.pattern?.Regex ?? stage.type);
}
