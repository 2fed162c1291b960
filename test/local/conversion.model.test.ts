// The recommended model as it lies in the cache folder. It is too large for a test to download.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { folderOf, isDownloaded, RECOMMENDED } from "../../src/models/local/catalog.ts";
import { bytesFor, F32, Q4_0, Q6_K } from "../../src/models/local/convert/encodings.ts";
import { lacks } from "../support/needs.ts";
import { readGguf } from "./fixtures.ts";

/** bench/conversion/check.sh prints this for the file that llama.cpp makes. */
const TENSORS_OF_LLAMA_CPP = "2f6a9fa1313b5c2a8bfe2e741769a52bd161c2ecc9f8c1f39b2502bac72f8350";

describe.skipIf(lacks(`${RECOMMENDED.name}, which npm start fetches`, isDownloaded(RECOMMENDED)))("converted", () => {
  let file: ReturnType<typeof readGguf>;
  beforeAll(() => {
    file = readGguf(readFileSync(join(folderOf(RECOMMENDED), "model.gguf")));
  });

  test("it has the tensors of llama.cpp's own conversion, byte for byte", () => {
    const digest = createHash("sha256");
    for (const name of Object.keys(file.tensors).sort()) {
      const { sides, type, data } = file.tensors[name];
      const values = sides.reduce((product, side) => product * side);
      const encoding = [F32, Q4_0, Q6_K].find((one) => one.type === type);
      digest.update(data.subarray(0, bytesFor(values, encoding)));
    }
    expect(digest.digest("hex")).toBe(TENSORS_OF_LLAMA_CPP);
  });

  test("it has its publisher's template and advice on sampling", () => {
    expect(file.metadata).toMatchObject({
      "tokenizer.chat_template": expect.stringContaining("enable_thinking"),
      "general.sampling.temp": Math.fround(0.6),
      "general.sampling.top_p": Math.fround(0.95),
    });
  });

  test("none of the download is kept", () => {
    expect(readdirSync(folderOf(RECOMMENDED))).toEqual(["model.gguf"]);
  });
});
