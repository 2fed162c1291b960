import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { fromHalf, Q8_0, toHalf } from "../../src/models/local/convert/numbers.ts";
import { locate } from "../../src/models/local/locate.ts";
import { call, folderOf, modelFiles, readGguf, SHAPES, safetensors, TOKENIZER, useEmptyCache } from "./fixtures.ts";

beforeEach(() => void useEmptyCache());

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

describe("numbers", () => {
  test("every finite half survives the round trip", () => {
    const halves = [...Array(0x7c00).keys()].flatMap((half) => [half, half | 0x8000]);
    expect(halves.filter((half) => toHalf(fromHalf(half)) !== half)).toEqual([]);
    expect([1, -2, 65504, 1e9, 2 ** -24].map(toHalf)).toEqual([0x3c00, 0xc000, 0x7bff, 0x7bff, 1]);
  });

  test("Q8_0 keeps each value to within a step of its block", () => {
    const values = Float32Array.from({ length: 96 }, (_, i) => (i < 32 ? 0 : Math.sin(i) * (i < 64 ? 0.02 : 30)));
    const blocks = Buffer.from(Q8_0.encode(values).buffer);
    for (const [i, value] of values.entries()) {
      const block = blocks.subarray((i >> 5) * 34);
      const step = fromHalf(block.readUInt16LE());
      expect(Math.abs(block.readInt8(2 + (i % 32)) * step - value)).toBeLessThanOrEqual(step * 0.6);
    }
  });
});
