// What a run and its forks share: the project as it was at the start, and every snapshot, as its changes from that.
import * as fs from "node:fs";
import { join } from "node:path";
import { ThoughtloopError } from "../../core/errors.ts";
import type { Manifest } from "./capture.ts";
import { type Content, sha256, stage } from "./disk.ts";
import { IgnoreRules } from "./exclusions.ts";

export interface Version {
  mode: number;
  hash: string;
}

/** By path. `null` stands for a deleted file. */
export type Changes = ReadonlyMap<string, Version | null>;

export interface Change {
  path: string;
  before: Content | undefined;
  after: Content | undefined;
}

export const packIn = (folder: string): string => join(folder, "baseline.pack");
const manifestIn = (folder: string): string => join(folder, "baseline.json");

export class Store {
  readonly folder: string;
  readonly manifest: Manifest;
  readonly files = new Map<string, { mode: number; offset: number; size: number; mtimeMs: number }>();
  readonly rules: IgnoreRules;

  static create(folder: string, manifest: Manifest): Store {
    fs.mkdirSync(join(folder, "objects"));
    fs.writeFileSync(manifestIn(folder), JSON.stringify(manifest), { flush: true });
    return new Store(folder, manifest);
  }

  static load(folder: string): Store | undefined {
    if (!fs.existsSync(manifestIn(folder))) return undefined;
    return new Store(folder, JSON.parse(fs.readFileSync(manifestIn(folder), "utf8")) as Manifest);
  }

  private constructor(folder: string, manifest: Manifest) {
    this.folder = folder;
    this.manifest = manifest;
    let offset = 0;
    for (const [path, mode, size, mtimeMs] of manifest.files) {
      this.files.set(path, { mode, offset, size, mtimeMs });
      offset += size;
    }
    this.rules = new IgnoreRules(manifest.trackedThoughIgnored);
    for (const [prefix, text] of manifest.ignoreFiles) this.rules.add(prefix, text);
  }

  /** A file as it was at the start. */
  original(path: string): Content | undefined {
    const entry = this.files.get(path);
    if (!entry) return undefined;
    const bytes = Buffer.allocUnsafe(entry.size);
    const pack = fs.openSync(packIn(this.folder), "r");
    try {
      if (fs.readSync(pack, bytes, 0, entry.size, entry.offset) < entry.size) throw this.#damaged();
    } finally {
      fs.closeSync(pack);
    }
    return { mode: entry.mode, bytes };
  }

  /** A file as it is with `changes`. */
  content(path: string, changes: Changes): Content | undefined {
    const version = changes.get(path);
    if (version === undefined) return this.original(path);
    return version ? { mode: version.mode, bytes: this.#object(version.hash) } : undefined;
  }

  put({ mode, bytes }: Content): Version {
    const hash = sha256(bytes);
    const path = join(this.folder, "objects", hash);
    if (!fs.existsSync(path)) fs.renameSync(stage(this.folder, { mode: 0o100600, bytes }), path);
    return { mode, hash };
  }

  /** Gives the snapshot's id. Equal changes have equal ids. */
  save(changes: Changes): string {
    const sorted = [...changes].sort(([one], [other]) => (one < other ? -1 : 1));
    return this.put({ mode: 0, bytes: Buffer.from(JSON.stringify(sorted)) }).hash;
  }

  changes(snapshot: string): Changes {
    return new Map(JSON.parse(this.#object(snapshot).toString()) as [string, Version | null][]);
  }

  compare(changes: Changes): Change[] {
    return [...changes.keys()].map((path) => ({
      path,
      before: this.original(path),
      after: this.content(path, changes),
    }));
  }

  /** What changed from one snapshot to another. */
  between(from: string, to: string): Change[] {
    return this.difference(this.changes(from), this.changes(to));
  }

  difference(before: Changes, after: Changes): Change[] {
    return [...new Set([...before.keys(), ...after.keys()])]
      .filter((path) => JSON.stringify(before.get(path)) !== JSON.stringify(after.get(path)))
      .map((path) => ({ path, before: this.content(path, before), after: this.content(path, after) }));
  }

  #object(hash: string): Buffer {
    const path = join(this.folder, "objects", hash);
    const bytes = fs.existsSync(path) ? fs.readFileSync(path) : undefined;
    if (!bytes || sha256(bytes) !== hash) throw this.#damaged();
    return bytes;
  }

  #damaged(): ThoughtloopError {
    return new ThoughtloopError("copy-damaged", `The snapshots in ${this.folder} are damaged. Start the task again.`);
  }
}
