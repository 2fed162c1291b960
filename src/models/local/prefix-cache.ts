// What a model has read of an agent's opening (instructions, tools and examples), kept on disk for the next process.

import { createHash, randomUUID } from "node:crypto";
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
    const path = join(this.#folder, createHash("sha256").update(`${this.#identity}\n${prefix}`).digest("hex"));
    try {
      await utimes(path, new Date(), new Date());
      await sequence.loadStateFromFile(path, { acceptRisk: true });
    } catch {
      // It is missing or damaged, so it is read and saved afresh.
    }
    const restored = sharedLength(sequence.contextTokens, prefix);
    if (restored === prefix.length) return restored;
    await readUpTo(sequence, prefix, signal);
    await this.#save(sequence, path);
    return restored;
  }

  async #save(sequence: Sequence, path: string): Promise<void> {
    const draft = `${path}.${randomUUID()}`;
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      const { fileSize } = await sequence.saveStateToFile(draft);
      if (fileSize > this.#maxBytes) return;
      await chmod(draft, 0o600);
      await rename(draft, path);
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

export function sharedLength(a: readonly number[], b: readonly number[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
