import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { fromHalf } from "../../src/models/local/convert/half.ts";
import { QUANTISATIONS, usualQuantisation, withEncodings } from "../../src/models/local/convert/quantisations.ts";
import { locate } from "../../src/models/local/locate.ts";
import { call, folderOf, modelFiles, readGguf, SHAPES, safetensors, TOKENIZER, useEmptyCache } from "./fixtures.ts";

beforeEach(() => void useEmptyCache());

const SMOLLM3 = { architectures: ["SmolLM3ForCausalLM"] };
const converted = async (files) => readGguf(readFileSync(await locate(folderOf(files), call())));
const rowsOf = ({ data, sides: [width, height] }) =>
  Array.from({ length: height }, (_, row) => fromHalf(data.readUInt16LE(row * width * 2)));

describe("converting safetensors", () => {
  test.each(["BF16", "F16", "F32"])("interleaves the rows of each query and key head, from %s", async (dtype) => {
    const { tensors } = await converted(modelFiles({ weights: safetensors(SHAPES, dtype) }));
    expect(rowsOf(tensors["blk.0.attn_k.weight"])).toEqual([0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]);
    expect(rowsOf(tensors["blk.0.attn_q.weight"]).slice(24)).toEqual([24, 28, 25, 29, 26, 30, 27, 31]);
    expect(rowsOf(tensors["blk.0.attn_v.weight"])).toEqual([...Array(16).keys()]);
    expect(tensors["output_norm.weight"].data.readFloatLE(4 * 31)).toBe(31);
    expect(tensors["output.weight"]).toBeUndefined();
  });

  test("describes the model and its tokenizer", async () => {
    const { metadata } = await converted({ ...modelFiles(), "chat_template.jinja": "\ufeffFROM THE FILE" });
    expect(metadata).toMatchObject({
      "llama.attention.head_count_kv": 2,
      "llama.rope.dimension_count": 8,
      "llama.rope.freq_base": 10_000,
      "tokenizer.ggml.pre": "gpt-2",
      "tokenizer.ggml.tokens": ["<|end|>", "a", "b", "ab", "<think>", "[PAD5]"],
      "tokenizer.ggml.token_type": [3, 1, 1, 1, 4, 5],
      "tokenizer.ggml.merges": ["a b"],
      "tokenizer.ggml.eos_token_id": 0,
      "tokenizer.ggml.add_bos_token": false,
      "tokenizer.chat_template": "FROM THE FILE",
    });
  });

  test("describes SmolLM3 under its own name, with its publisher's advice on sampling", async () => {
    const { metadata } = await converted({
      ...modelFiles({ config: { ...SMOLLM3, no_rope_layers: [1] } }),
      "generation_config.json": JSON.stringify({ temperature: 0.6, top_p: 0.95, top_k: null }),
    });
    expect(metadata).toMatchObject({
      "general.architecture": "smollm3",
      "smollm3.block_count": 1,
      "general.sampling.temp": Math.fround(0.6),
      "general.sampling.top_p": Math.fround(0.95),
    });
    expect(Object.keys(metadata).filter((key) => /^llama|top_k/.test(key))).toEqual([]);
  });

  test("reads shards, an output matrix of its own and Llama 3's rope scaling", async () => {
    const rope_scaling = { rope_type: "llama3", factor: 8, original_max_position_embeddings: 64 };
    const { "model.safetensors": first, ...rest } = modelFiles({
      config: { tie_word_embeddings: false, rope_scaling },
    });
    const { tensors } = await converted({
      ...rest,
      "a.safetensors": first,
      "b.safetensors": safetensors({ "lm_head.weight": [6, 32] }),
      "model.safetensors.index.json": JSON.stringify({ weight_map: { x: "a.safetensors", y: "b.safetensors" } }),
    });
    expect(rowsOf(tensors["output.weight"])).toEqual([0, 1, 2, 3, 4, 5]);
    const factors = [0, 4, 8, 12].map((at) => tensors["rope_freqs.weight"].data.readFloatLE(at));
    expect(factors).toEqual([1, expect.closeTo(7.667, 2), 8, 8]);
  });

  test("happens once, again when the folder changes, and never writes to the folder", async () => {
    const folder = folderOf(modelFiles());
    const path = await locate(folder, call());
    const { mtimeMs } = statSync(path);
    expect(await locate(join(folder, "model.safetensors"), call())).toBe(path);
    expect(statSync(path).mtimeMs).toBe(mtimeMs);
    expect(readdirSync(folder)).toHaveLength(4);
    writeFileSync(join(folder, "chat_template.jinja"), "NEW");
    expect(await locate(folder, call())).not.toBe(path);
  });

  const { "model.norm.weight": _norm, ...withoutNorm } = SHAPES;
  test.each([
    [{ config: { architectures: ["Qwen3ForCausalLM"] } }, "architecture is Qwen3ForCausalLM"],
    [{ config: { ...SMOLLM3, no_rope_layers: [0] } }, "not every fourth"],
    [{ config: { ...SMOLLM3, use_sliding_window: true } }, "use_sliding_window"],
    [{ config: { hidden_size: undefined } }, "no hidden_size"],
    [{ config: { rope_scaling: { type: "yarn" } } }, "rope scaling is yarn"],
    [{ config: { quantization_config: { quant_method: "awq" } } }, "quantised with awq"],
    [{ config: { intermediate_size: 32 } }, "gate_proj.weight is 64×32"],
    [{ tokenizer: { model: { ...TOKENIZER.model, byte_fallback: true } } }, "SentencePiece"],
    [{ tokenizer: { pre_tokenizer: { type: "Whitespace" } } }, "Whitespace"],
    [{ weights: safetensors(withoutNorm) }, "lacks the tensor model.norm.weight"],
    [{ weights: safetensors({ ...SHAPES, "model.layers.0.self_attn.q_proj.bias": [32] }) }, "q_proj.bias"],
    [{ weights: safetensors(SHAPES, "F8_E4M3") }, "stored as F8_E4M3"],
    [{ weights: safetensors().subarray(0, 5000) }, "cut short"],
    [{ weights: Buffer.from("version https://git-lfs.github.com/spec/v1") }, "Git LFS"],
    [{ weights: Buffer.alloc(0) }, "not a safetensors file"],
  ])("refuses by name: case %#", async (change, cause) => {
    await expect(converted(modelFiles(change))).rejects.toMatchObject({
      name: "ModelError",
      message: expect.stringContaining(cause),
    });
  });
});

describe("choosing encodings", () => {
  test("a larger model is quantised further", () => {
    const { F16, Q8_0, Q4_0 } = QUANTISATIONS;
    expect([135e6, 1.7e9, 3.1e9].map(usualQuantisation)).toEqual([F16, Q8_0, Q4_0]);
  });

  const [F32, F16, Q4_0, Q8_0, Q6_K] = [0, 1, 2, 8, 14];
  test.each([
    [{ token_embd: [4, 256], attn_q: [4, 256], attn_norm: [256] }, [Q6_K, Q4_0, F32]],
    [{ token_embd: [4, 256], output: [4, 256] }, [Q4_0, Q6_K]],
    [{ token_embd: [4, 96], attn_q: [4, 20] }, [Q8_0, F16]],
  ])("Q4_0 keeps the matrix that scores tokens finer, and fits odd widths: %j", (shapes, types) => {
    const tensors = Object.entries(shapes).map(([name, shape]) => ({
      name: `${name}.weight`,
      shape,
      values: () => [],
    }));
    expect(withEncodings(tensors, QUANTISATIONS.Q4_0).map(({ encoding }) => encoding.type)).toEqual(types);
  });
});
