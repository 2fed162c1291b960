// What a model has read of an agent's opening (instructions, tools and examples), kept on disk for the next process.

import { createHash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { chmod, mkdir, readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { readUpTo } from "./decoder.ts";
import type { Sequence } from "./runtime-types.ts";

const MAX_BYTES = 2 ** 30;
/** Fewer are read again in about the time that they take to load. */
const MIN_TOKENS = 64;

export class PrefixCache {
  readonly #folder: string;
  readonly #identity: string;
  readonly #maxBytes: number;

  /** `identity` must change whenever a state saved before would be wrong, as with other weights. */
  constructor(folder: string, identity: string, maxBytes = MAX_BYTES) {
    this.#folder = folder;
    this.#identity = identity;
    this.#maxBytes = maxBytes;
  }

  /** Brings `prefix` into `sequence`, and gives how many of its tokens did not have to be read. */
  async restore(sequence: Sequence, prefix: number[], signal: AbortSignal): Promise<number> {
    const held = sharedLength(sequence.contextTokens, prefix);
    if (prefix.length - held < MIN_TOKENS) return held;
    const key = createHash("sha256").update(`${this.#identity}\n${prefix}`).digest("hex");
    // If it cannot be loaded, it is read and saved afresh.
    await this.#load(sequence, key).catch(() => {});
    const restored = sharedLength(sequence.contextTokens, prefix);
    if (restored === prefix.length) return restored;
    await readUpTo(sequence, prefix, signal);
    await this.#save(sequence, key);
    return restored;
  }

  /** A file's name ends in its checksum, since llama.cpp aborts the whole process on a damaged one. */
  async #load(sequence: Sequence, key: string): Promise<void> {
    const name = (await readdir(this.#folder)).find((one) => one.startsWith(key));
    if (!name) return;
    const path = join(this.#folder, name);
    if (name !== `${key}-${await checksumOf(path)}`) return rm(path);
    await utimes(path, new Date(), new Date());
    await sequence.loadStateFromFile(path, { acceptRisk: true });
  }

  async #save(sequence: Sequence, key: string): Promise<void> {
    const draft = join(this.#folder, randomUUID());
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      const { fileSize } = await sequence.saveStateToFile(draft);
      if (fileSize > this.#maxBytes) return;
      await chmod(draft, 0o600);
      await rename(draft, join(this.#folder, `${key}-${await checksumOf(draft)}`));
      await this.#evict();
    } catch {
      // A full or read-only disk costs the next process some time, and this run nothing.
    } finally {
      await rm(draft, { force: true }).catch(() => {});
    }
  }

  /** Deletes the files that were used longest ago. */
  async #evict(): Promise<void> {
    const paths = (await readdir(this.#folder)).map((name) => join(this.#folder, name));
    const files = await Promise.all(paths.map(async (path) => ({ path, stats: await stat(path) })));
    let bytes = 0;
    for (const { path, stats } of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
      bytes += stats.size;
      if (bytes > this.#maxBytes) await rm(path, { force: true });
    }
  }
}

async function checksumOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) hash.update(chunk);
  return hash.digest("hex");
}

export function sharedLength(a: readonly number[], b: readonly number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
