import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PrefixCache, sharedLength } from "../../src/models/local/prefix-cache.ts";
import { tempFolder } from "../support/needs.ts";

/** Stands for llama.cpp's sequence. Its saved state is its tokens, a byte each. */
const emptySequence = () => ({
  contextTokens: [],
  get nextTokenIndex() {
    return this.contextTokens.length;
  },
  async adaptStateToTokens(tokens) {
    this.contextTokens.length = sharedLength(this.contextTokens, tokens);
  },
  async evaluateWithoutGeneratingNewTokens(tokens) {
    this.contextTokens.push(...tokens);
  },
  async saveStateToFile(path) {
    writeFileSync(path, Buffer.from(this.contextTokens));
    return { fileSize: this.contextTokens.length };
  },
  async loadStateFromFile(path) {
    this.contextTokens = [...readFileSync(path)];
  },
});
const restore = (cache, token, length = 100) =>
  cache.restore(emptySequence(), Array(length).fill(token), new AbortController().signal);

test("a prefix is found again for the same weights only", async () => {
  const folder = tempFolder();
  const [one, other] = [new PrefixCache(folder, "one"), new PrefixCache(folder, "other")];
  expect([await restore(one, 1), await restore(one, 1), await restore(other, 1)]).toEqual([0, 100, 0]);
});

test("past its size, the cache drops what was used longest ago, and keeps nothing larger than itself", async () => {
  const folder = tempFolder();
  const cache = new PrefixCache(folder, "", 250);
  for (const token of [1, 2]) await restore(cache, token);
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1, 1);
  for (const token of [1, 3]) await restore(cache, token);
  await restore(cache, 4, 300);
  expect(
    readdirSync(folder)
      .map((name) => readFileSync(join(folder, name))[0])
      .sort(),
  ).toEqual([1, 3]);
});

test("a folder that cannot be written costs the run nothing", async () => {
  const file = join(tempFolder(), "file");
  writeFileSync(file, "");
  expect(await restore(new PrefixCache(join(file, "below"), ""), 1)).toBe(0);
});
