import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { F16, Q4_0, Q6_K, Q8_0 } from "../../src/models/local/convert/encodings.ts";
import { fromHalf, toHalf } from "../../src/models/local/convert/half.ts";

/** Runs of 256 values: fine ones, coarse ones that make ties, and ones that are tiny, zero or mostly zero. */
function weights() {
  let seed = 1;
  const uniform = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647 - 0.5;
  };
  const kinds = [
    () => (uniform() + uniform() + uniform()) / 10,
    () => Math.floor(uniform() * 256) / 1024,
    () => Math.floor(uniform() * 16),
    () => uniform() / 1e6,
    () => 0,
    () => (uniform() > 0.45 ? uniform() * 100 : 0),
  ];
  return Float32Array.from({ length: 256 * 240 }, (_, i) => kinds[(i >> 8) % kinds.length]());
}

// The digests are of what llama.cpp's `ggml_quantize_chunk` writes for the same values.
test.each([
  ["F16", F16, "62013bb3c4aa0207"],
  ["Q4_0", Q4_0, "6ea2c183589d2745"],
  ["Q8_0", Q8_0, "ebdb328b3281c9fd"],
  ["Q6_K", Q6_K, "fe907c2ce94eb9d2"],
])("%s has llama.cpp's bytes", (_name, encoding, digest) => {
  const bytes = new Uint8Array(encoding.encode(weights()).buffer);
  expect(createHash("sha256").update(bytes).digest("hex").slice(0, 16)).toBe(digest);
});

test("every finite half survives the round trip", () => {
  const halves = [...Array(0x7c00).keys()].flatMap((half) => [half, half | 0x8000]);
  expect(halves.filter((half) => toHalf(fromHalf(half)) !== half)).toEqual([]);
  expect([1, -2, 65504, 1e9, 2 ** -24].map(toHalf)).toEqual([0x3c00, 0xc000, 0x7bff, 0x7bff, 1]);
});
