// Reads the user's folder once, into the pack that is the baseline and into the first working copy.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { hasCode, ThoughtloopError } from "../../core/errors.ts";
import { isOpenDatabase } from "../../sqlite/open-databases.ts";
import { type Content, LINK_MODE, modeOf } from "./disk.ts";
import * as exclusions from "./exclusions.ts";
import { PackWriter } from "./pack-writer.ts";

export interface Manifest {
  /** The user's folder. */
  project: string;
  /** In the order of the pack. */
  files: [path: string, mode: number, size: number, mtimeMs: number][];
  folders: string[];
  /** Dependencies and huge files: usable in the copy, and not copied. */
  borrowed: string[];
  /** Secrets, and what could not be read. */
  leftOut: string[];
  ignoreFiles: [prefix: string, text: string][];
  trackedThoughIgnored: string[];
}

/** What tells that a file has not been touched since it was last read. */
export interface Stamp {
  ino: number;
  size: number;
  ctimeMs: number;
}

interface Places {
  project: string;
  copy: string;
  pack: string;
  /** Our own data, which may lie inside the project. */
  own: string;
}

const MAX_FILES = 500_000;
const MAX_BYTES = 4 * 1024 ** 3;

export function capture(places: Places): { manifest: Manifest; stamps: Map<string, Stamp> } {
  const reading = new Capture(places);
  try {
    reading.folder("");
    reading.pack.flush();
    return reading;
  } finally {
    reading.pack.close();
  }
}

class Capture {
  readonly manifest: Manifest;
  readonly stamps = new Map<string, Stamp>();
  readonly pack: PackWriter;
  readonly #places: Places;
  readonly #rules: exclusions.IgnoreRules;
  #bytes = 0;

  constructor(places: Places) {
    const { project } = places;
    const trackedThoughIgnored = listTracked(project, "--ignored", "--exclude-per-directory=.gitignore");
    this.manifest = {
      project,
      files: [],
      folders: [],
      borrowed: [],
      leftOut: [],
      ignoreFiles: [],
      trackedThoughIgnored,
    };
    this.#places = places;
    this.#rules = new exclusions.IgnoreRules(trackedThoughIgnored);
    this.pack = new PackWriter(places.pack);
  }

  folder(prefix: string): void {
    const entries = fs.readdirSync(`${this.#places.project}/${prefix}`, { withFileTypes: true });
    fs.mkdirSync(`${this.#places.copy}/${prefix}`, { recursive: true });
    if (prefix) this.manifest.folders.push(prefix.slice(0, -1));
    if (entries.some((entry) => entry.name === ".gitignore" && entry.isFile())) {
      const text = fs.readFileSync(`${this.#places.project}/${prefix}.gitignore`, "utf8");
      this.manifest.ignoreFiles.push([prefix, text]);
      this.#rules.add(prefix, text);
    }
    for (const entry of entries) {
      try {
        if (!exclusions.isNeverCopied(entry.name)) this.#entry(prefix + entry.name, entry);
      } catch (error) {
        if (!["EACCES", "EPERM", "ENOENT"].some((code) => hasCode(error, code))) throw error;
        this.manifest.leftOut.push(prefix + entry.name);
      }
    }
  }

  #entry(path: string, entry: fs.Dirent): void {
    const source = `${this.#places.project}/${path}`;
    const isIgnored = () => this.#rules.ignores(`${path}/`);
    if (!entry.isFile() && exclusions.isDependencyFolder(source, entry.name, isIgnored)) {
      this.manifest.borrowed.push(path);
    } else if (entry.isDirectory()) {
      if (source !== this.#places.own && !exclusions.isBuildFolder(source, entry.name)) this.folder(`${path}/`);
    } else if (exclusions.isSecretsFile(entry.name) && listTracked(this.#places.project, "--", path).length === 0) {
      this.manifest.leftOut.push(path);
    } else if (isOpenDatabase(source)) {
      this.manifest.leftOut.push(path);
    } else if (entry.isSymbolicLink()) {
      const stat = fs.lstatSync(source);
      this.#add(path, { mode: LINK_MODE, bytes: this.pack.append(fs.readlinkSync(source, "buffer")) }, stat);
    } else if (entry.isFile()) this.#file(path, source);
  }

  #file(path: string, source: string): void {
    const file = fs.openSync(source, "r");
    try {
      const stat = fs.fstatSync(file);
      if (stat.size > exclusions.MAX_FILE_BYTES) this.manifest.borrowed.push(path);
      else this.#add(path, { mode: modeOf(stat), bytes: this.pack.appendFile(file, stat.size) }, stat);
    } finally {
      fs.closeSync(file);
    }
  }

  #add(path: string, content: Content, original: fs.Stats): void {
    this.#bytes += content.bytes.length;
    if (this.#bytes > MAX_BYTES || this.manifest.files.length >= MAX_FILES) {
      const message = `${this.#places.project} is too large to copy (over 4 GB or 500,000 files). Name a folder inside it.`;
      throw new ThoughtloopError("folder-too-large", message);
    }
    this.stamps.set(path, create(`${this.#places.copy}/${path}`, content, original));
    this.manifest.files.push([path, content.mode, content.bytes.length, original.mtimeMs]);
  }
}

/** Keeps the time of the last change, by which `make` and its like decide what to build. */
function create(path: string, { mode, bytes }: Content, original: fs.Stats): Stamp {
  if (mode === LINK_MODE) {
    fs.symlinkSync(bytes, path);
    return stampOf(fs.lstatSync(path));
  }
  const file = fs.openSync(path, "wx", mode & 0o777);
  try {
    fs.writeFileSync(file, bytes);
    fs.futimesSync(file, original.atimeMs / 1000, original.mtimeMs / 1000);
    const stat = fs.fstatSync(file);
    if (modeOf(stat) === mode) return stampOf(stat);
    fs.fchmodSync(file, mode & 0o777);
    return stampOf(fs.fstatSync(file));
  } finally {
    fs.closeSync(file);
  }
}

export const stampOf = ({ ino, size, ctimeMs }: fs.Stats): Stamp => ({ ino, size, ctimeMs });

/** Empty without git or a repository. */
function listTracked(project: string, ...filter: string[]): string[] {
  const args = ["-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", "--cached", ...filter];
  const { status, stdout } = spawnSync("git", args, {
    cwd: project,
    encoding: "utf8",
    timeout: 20_000,
    maxBuffer: 1 << 28,
  });
  return status === 0 ? stdout.split("\0").filter(Boolean) : [];
}
