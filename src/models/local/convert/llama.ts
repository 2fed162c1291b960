// The Llama architecture: its config.json as GGUF metadata, and its tensors under llama.cpp's names.
// SmolLM3 is a Llama in which every fourth layer has no rope.
import type { Metadata, Tensor } from "./gguf.ts";
import { BYTES_PER_VALUE, readValues, type StoredTensor } from "./safetensors.ts";

/** Makes the error for something that we cannot convert. */
export type Refuse = (why: string) => Error;

const SIZES = [
  "vocab_size",
  "hidden_size",
  "intermediate_size",
  "num_hidden_layers",
  "num_attention_heads",
  "max_position_embeddings",
] as const;

export interface LlamaConfig extends Record<(typeof SIZES)[number], number> {
  architectures?: string[];
  model_type?: string;
  num_key_value_heads?: number;
  head_dim?: number;
  hidden_act?: string;
  rms_norm_eps?: number;
  rope_theta?: number;
  rope_interleaved?: boolean;
  /** transformers 5 calls it `rope_parameters`. */
  rope_scaling?: Rope | null;
  rope_parameters?: Rope | null;
  /** Despite the name, 1 marks a layer that has rope. */
  no_rope_layers?: number[] | null;
  no_rope_layer_interval?: number;
  use_sliding_window?: boolean;
  tie_word_embeddings?: boolean;
  quantization_config?: { quant_method?: string };
  bos_token_id?: number | null;
  eos_token_id?: number | number[] | null;
}

interface Rope {
  rope_type?: string;
  type?: string;
  rope_theta?: number;
  factor?: number;
  low_freq_factor?: number;
  high_freq_factor?: number;
  original_max_position_embeddings?: number;
}

const CHUNK_VALUES = 1 << 20;

function derive(config: LlamaConfig): {
  headSize: number;
  keyHeads: number;
  rope: Rope;
  scaling: string;
  theta: number;
} {
  const rope = config.rope_scaling ?? config.rope_parameters ?? {};
  return {
    headSize: config.head_dim ?? config.hidden_size / config.num_attention_heads,
    keyHeads: config.num_key_value_heads ?? config.num_attention_heads,
    rope,
    scaling: rope.rope_type ?? rope.type ?? "default",
    theta: config.rope_theta ?? rope.rope_theta ?? 10_000,
  };
}

const statedArchitecture = (config: LlamaConfig): string =>
  config.architectures?.[0] ?? config.model_type ?? "not stated";

/** llama.cpp's name for it, if it is one that we convert. */
export function architectureOf(config: LlamaConfig): string | undefined {
  return /^(llama|smollm3)(ForCausalLM)?$/i.exec(statedArchitecture(config))?.[1]?.toLowerCase();
}

/** llama.cpp has this pattern built in, and would run another one wrongly. */
function skipsEveryFourthRope({ no_rope_layers: layers, no_rope_layer_interval: interval = 4 }: LlamaConfig): boolean {
  return layers ? layers.every((hasRope, n) => !hasRope === (n % 4 === 3)) : interval === 4;
}

export function llamaMetadata(config: LlamaConfig, refuse: Refuse): Metadata {
  const architecture = architectureOf(config);
  if (!architecture) {
    const known = "LlamaForCausalLM and SmolLM3ForCausalLM";
    throw refuse(`its architecture is ${statedArchitecture(config)}, and only ${known} are converted`);
  }
  const missing = SIZES.find((size) => !(Number.isInteger(config[size]) && config[size] > 0));
  if (missing) throw refuse(`its config.json has no ${missing}`);
  const { headSize, keyHeads, scaling, theta } = derive(config);
  if (config.quantization_config) throw refuse(`it is quantised with ${config.quantization_config.quant_method}`);
  if ((config.hidden_act ?? "silu") !== "silu") throw refuse(`its activation is ${config.hidden_act}`);
  if (config.rope_interleaved) throw refuse("it has rope_interleaved set");
  if (scaling !== "default" && scaling !== "llama3") throw refuse(`its rope scaling is ${scaling}`);
  if (architecture === "smollm3") {
    if (!skipsEveryFourthRope(config)) throw refuse("its layers without rope are not every fourth");
    if (config.use_sliding_window) throw refuse("it has use_sliding_window set");
    if (scaling !== "default") throw refuse(`its rope scaling is ${scaling}`);
  }
  return {
    "general.architecture": architecture,
    "general.quantization_version": 2,
    [`${architecture}.vocab_size`]: config.vocab_size,
    [`${architecture}.context_length`]: config.max_position_embeddings,
    [`${architecture}.embedding_length`]: config.hidden_size,
    [`${architecture}.block_count`]: config.num_hidden_layers,
    [`${architecture}.feed_forward_length`]: config.intermediate_size,
    [`${architecture}.attention.head_count`]: config.num_attention_heads,
    [`${architecture}.attention.head_count_kv`]: keyHeads,
    [`${architecture}.attention.key_length`]: headSize,
    [`${architecture}.attention.value_length`]: headSize,
    [`${architecture}.attention.layer_norm_rms_epsilon`]: { float: config.rms_norm_eps ?? 1e-6 },
    [`${architecture}.rope.dimension_count`]: headSize,
    [`${architecture}.rope.freq_base`]: { float: theta },
  };
}

/** Every tensor that the config calls for: its stored name, its name in GGUF, and its shape. */
function layout(config: LlamaConfig): [from: string, to: string, shape: number[]][] {
  const { vocab_size: vocabulary, hidden_size: hidden, intermediate_size: inner } = config;
  const { headSize, keyHeads } = derive(config);
  const [queries, keys] = [config.num_attention_heads * headSize, keyHeads * headSize];
  const layer = (n: number): ReturnType<typeof layout> => [
    [`model.layers.${n}.input_layernorm`, `blk.${n}.attn_norm`, [hidden]],
    [`model.layers.${n}.self_attn.q_proj`, `blk.${n}.attn_q`, [queries, hidden]],
    [`model.layers.${n}.self_attn.k_proj`, `blk.${n}.attn_k`, [keys, hidden]],
    [`model.layers.${n}.self_attn.v_proj`, `blk.${n}.attn_v`, [keys, hidden]],
    [`model.layers.${n}.self_attn.o_proj`, `blk.${n}.attn_output`, [hidden, queries]],
    [`model.layers.${n}.post_attention_layernorm`, `blk.${n}.ffn_norm`, [hidden]],
    [`model.layers.${n}.mlp.gate_proj`, `blk.${n}.ffn_gate`, [inner, hidden]],
    [`model.layers.${n}.mlp.up_proj`, `blk.${n}.ffn_up`, [inner, hidden]],
    [`model.layers.${n}.mlp.down_proj`, `blk.${n}.ffn_down`, [hidden, inner]],
  ];
  return [
    ["model.embed_tokens", "token_embd", [vocabulary, hidden]],
    ...Array.from({ length: config.num_hidden_layers }, (_, n) => layer(n)).flat(),
    ["model.norm", "output_norm", [hidden]],
    ["lm_head", "output", [vocabulary, hidden]],
  ];
}

export function llamaTensors(config: LlamaConfig, stored: StoredTensor[], refuse: Refuse): Tensor[] {
  const { headSize, scaling } = derive(config);
  const unused = new Map(stored.filter(({ name }) => !name.endsWith(".inv_freq")).map((one) => [one.name, one]));
  const tensors = layout(config).flatMap(([from, to, shape]): Tensor[] => {
    const source = unused.get(`${from}.weight`);
    unused.delete(`${from}.weight`);
    if (to === "output" && config.tie_word_embeddings) return [];
    if (!source) throw refuse(`it lacks the tensor ${from}.weight`);
    if (!BYTES_PER_VALUE[source.dtype]) throw refuse(`its tensor ${source.name} is stored as ${source.dtype}`);
    if (String(source.shape) !== String(shape)) {
      throw refuse(`its tensor ${source.name} is ${source.shape.join("×")}, where its config says ${shape.join("×")}`);
    }
    const values = () => (/attn_[qk]$/.test(to) ? interleavedHeads(source, headSize) : rows(source));
    return [{ name: `${to}.weight`, shape, values }];
  });
  const [extra] = unused.keys();
  if (extra) throw refuse(`it has an unknown tensor, ${extra}`);
  return scaling === "llama3" ? [ropeFactors(config), ...tensors] : tensors;
}

async function* rows(source: StoredTensor, rowsAtOnce?: number): AsyncGenerator<Float32Array> {
  const [height = 0, width = 1] = source.shape;
  const step = rowsAtOnce ?? Math.ceil(CHUNK_VALUES / width);
  for (let row = 0; row < height; row += step) {
    yield await readValues(source, row * width, Math.min(step, height - row) * width);
  }
}

/** transformers rotates the two halves of a head against each other, and llama.cpp rotates neighbouring rows. */
async function* interleavedHeads(source: StoredTensor, headSize: number): AsyncGenerator<Float32Array> {
  for await (const head of rows(source, headSize)) {
    const width = head.length / headSize;
    const interleaved = new Float32Array(head.length);
    for (let row = 0; row < headSize; row++) {
      const from = (row >> 1) + (row % 2) * (headSize / 2);
      interleaved.set(head.subarray(from * width, (from + 1) * width), row * width);
    }
    yield interleaved;
  }
}

/** Llama 3 stretches its long wavelengths by `factor`, leaves the short ones, and blends those between. */
function ropeFactors(config: LlamaConfig): Tensor {
  const { headSize, rope, theta } = derive(config);
  const { factor = 8, low_freq_factor: low = 1, high_freq_factor: high = 4 } = rope;
  const factors = Float32Array.from({ length: headSize / 2 }, (_, i) => {
    const turns = (rope.original_max_position_embeddings ?? 8192) / (2 * Math.PI * theta ** ((2 * i) / headSize));
    const kept = Math.min(1, Math.max(0, (turns - low) / (high - low)));
    return 1 / ((1 - kept) / factor + kept);
  });
  return { name: "rope_freqs.weight", shape: [factors.length], values: () => [factors] };
}
