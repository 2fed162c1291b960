import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { dirname, isAbsolute, join, posix, relative, sep } from "node:path";
import { type Stamp, stampOf } from "./capture.ts";
import { type Content, isInside, readContent, remove, sameContent, stage, statOf } from "./disk.ts";
import {
  createsBuildFolder,
  isBuildFolder,
  isDependencyName,
  isNeverCopied,
  MAX_FILE_BYTES,
  parentsOf,
} from "./exclusions.ts";
import type { Changes, Store, Version } from "./store.ts";

/** A file that differs from the baseline in a way that no snapshot records, such as a build's output. */
const STRAY = "stray";

interface Scan {
  differing: Map<string, Version | null | typeof STRAY>;
  /** Folders, and all else, that were met without following a link. */
  folders: Set<string>;
  files: Set<string>;
}

interface Entry {
  name: string;
  path: string;
  full: string;
  isFolder: boolean;
}

const MAX_LINKS = 40;
/** The coarsest of any file system. A second change within one tick would leave a folder's time as it is. */
const CLOCK_TICK_MS = 2000;

const isUntouched = (stamp: Stamp, stat: fs.Stats): boolean =>
  stamp.ctimeMs === stat.ctimeMs && stamp.ino === stat.ino && stamp.size === stat.size;

/** Removes what has a name that is no UTF-8: no snapshot or diff could name it. */
function nameableEntries(folder: string): fs.Dirent[] {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  if (!entries.some(({ name }) => name.includes("\ufffd"))) return entries;
  for (const name of fs.readdirSync(folder, "buffer")) {
    if (!isUtf8(name)) fs.rmSync(Buffer.concat([Buffer.from(folder), name]), { recursive: true, force: true });
  }
  return fs.readdirSync(folder, { withFileTypes: true });
}

/** One run's folder. Nothing in it is trusted: commands may have left links, pipes and locked folders anywhere. */
export class WorkingCopy {
  readonly store: Store;
  /** Holds the files, and beside them what the run's commands cache. */
  readonly home: string;
  readonly folder: string;
  readonly #borrowed: Set<string>;
  readonly #originalFolders: Set<string>;
  readonly #seen: Map<string, Stamp & { version?: Version | typeof STRAY }>;
  /** When each version of a changed file was written. */
  readonly #times = new Map<string, number>();
  readonly #listings = new Map<string, Stamp & { entries: Entry[] }>();

  constructor(store: Store, home: string, stamps: Map<string, Stamp> = new Map()) {
    this.store = store;
    this.home = home;
    this.folder = join(home, "files");
    this.#borrowed = new Set(store.manifest.borrowed);
    this.#originalFolders = new Set(store.manifest.folders);
    this.#seen = stamps;
    fs.mkdirSync(this.folder, { recursive: true });
  }

  /** How the folder differs from the baseline now. The contents are in the store when this returns. */
  changes(): Changes {
    const changes = new Map<string, Version | null>();
    for (const [path, version] of this.#scan().differing) if (version !== STRAY) changes.set(path, version);
    return changes;
  }

  /** The files that commands have made or changed where no snapshot records them. */
  strays(): { path: string; size: number; holds(bytes: Buffer): boolean }[] {
    const { differing, folders } = this.#scan();
    const below = (folder: string): string[] =>
      this.#list(`${folder}/`).flatMap(({ path, isFolder }) => (isFolder ? below(path) : path));
    const unscanned = [...folders].filter((path) => !this.#originalFolders.has(path) && !this.#mayHoldChanges(path));
    const loose = [...differing].flatMap(([path, version]) => (version === STRAY ? path : []));
    return [...loose, ...unscanned.flatMap(below)].flatMap((path) => {
      const full = join(this.folder, path);
      const stat = statOf(full);
      if (!stat?.isFile() || !(stat.mode & 0o400)) return [];
      return {
        path,
        size: stat.size,
        holds: (bytes) => stat.size > 0 && stat.size === bytes.length && fs.readFileSync(full).equals(bytes),
      };
    });
  }

  /** Makes the folder the baseline with `changes`, and nothing else. */
  restore(changes: Changes): void {
    const { differing, folders, files } = this.#scan();
    const stale = [...new Set([...differing.keys(), ...changes.keys()])].filter(
      (path) => JSON.stringify(differing.get(path)) !== JSON.stringify(changes.get(path)),
    );
    // Only what the scan met is removed: any other path may lead through a link.
    for (const path of stale) if (files.has(path)) remove(join(this.folder, path));
    const wanted = new Set([...changes].flatMap(([path, version]) => (version ? parentsOf(path) : [])));
    for (const path of this.#originalFolders) {
      if (![path, ...parentsOf(path)].some((part) => changes.get(part))) wanted.add(path);
    }
    for (const path of folders) if (!wanted.has(path)) remove(join(this.folder, path));
    for (const path of wanted) if (!folders.has(path)) fs.mkdirSync(join(this.folder, path), { recursive: true });
    for (const path of stale) {
      const content = this.store.content(path, changes);
      if (content) this.write(path, content);
    }
    if (stale.length > 0) this.#restoreTimes(stale, changes);
  }

  /**
   * `make` and its like would take an old output that was just put back for a fresh one, and test that. So originals
   * get their times back, and the changes are newer than all else, in the order in which they were made.
   */
  #restoreTimes(written: string[], changes: Changes): void {
    const setTime = (path: string, ms: number) => fs.lutimesSync(join(this.folder, path), ms / 1000, ms / 1000);
    // A build folder outlasts a restore, so there a source that was put back must look new.
    const keepsBuilds = [...this.store.files.keys()].some(createsBuildFolder);
    for (const path of written) {
      const original = !changes.has(path) && this.store.files.get(path);
      if (original && !(keepsBuilds && this.records(path))) setTime(path, original.mtimeMs);
    }
    const now = Date.now();
    [...changes]
      .flatMap(([path, version]) => (version ? { path, time: this.#times.get(path + version.hash) ?? 0 } : []))
      .sort((one, other) => one.time - other.time)
      .forEach(({ path }, place) => void setTime(path, now + place / 100));
  }

  /** By rename, so that a crash leaves the old file or the new one. `path` comes from `resolve`. */
  write(path: string, content: Content): void {
    const target = join(this.folder, path);
    fs.mkdirSync(dirname(target), { recursive: true });
    fs.renameSync(stage(this.home, content, { flush: false }), target);
    // The kernel's clock for files ticks every few milliseconds, so an edit could tie with the build just before it.
    fs.lutimesSync(target, new Date(), new Date());
    this.#seen.delete(path);
  }

  /** Follows a model's path, link by link, to a path inside the copy that has no links in it. */
  resolve(given: string, { followLast = true } = {}): string {
    const outside = new Error(`${given} leads outside the project. Give a path inside it, such as src/main.py.`);
    if (given.includes("\0")) throw new Error("A path cannot hold a NUL character.");
    const done: string[] = [];
    const ahead: string[] = [];
    const enter = (path: string) => {
      // Commands see the copy at the project's own path, so that is what their output shows.
      const root = [this.folder, this.store.manifest.project].find((folder) => isInside(folder, path));
      if (isAbsolute(path) && !root) throw outside;
      if (root) done.length = 0;
      ahead.unshift(...(root ? relative(root, path) : path).replaceAll(sep, "/").split("/"));
    };
    enter(given);
    for (let links = 0, part = ahead.shift(); part !== undefined; part = ahead.shift()) {
      if (part === ".." && done.pop() === undefined) throw outside;
      if (part === "" || part === "." || part === "..") continue;
      const path = posix.join(...done, part);
      if (this.#borrowed.has(path)) {
        throw new Error(
          `${path} is an installed dependency or a huge file. Only commands can read it, and none can change it.`,
        );
      }
      const full = join(this.folder, path);
      if (!statOf(full)?.isSymbolicLink() || (!followLast && ahead.length === 0)) done.push(part);
      else if (++links > MAX_LINKS) throw new Error(`${given} is a link that leads in a circle.`);
      else enter(fs.readlinkSync(full));
    }
    return done.join("/");
  }

  /** Whether a change to this file would be part of the diff. */
  records(path: string): boolean {
    const parts = path.split("/");
    const isApart = (name: string, depth: number) =>
      isNeverCopied(name) ||
      isDependencyName(name) ||
      isBuildFolder(join(this.folder, ...parts.slice(0, depth + 1)), name);
    return !parts.some(isApart) && !this.store.rules.ignores(path) && !this.isLeftOut(path);
  }

  /** The user has a file there that the agent never saw, and so must not replace. */
  isLeftOut(path: string): boolean {
    return this.store.manifest.leftOut.some((other) => path === other || path.startsWith(`${other}/`));
  }

  #scan(): Scan {
    const scan: Scan = { differing: new Map(), folders: new Set(), files: new Set() };
    this.#scanFolder("", scan);
    for (const path of this.store.files.keys()) {
      if (!scan.files.has(path)) scan.differing.set(path, this.records(path) ? null : STRAY);
    }
    return scan;
  }

  #scanFolder(prefix: string, scan: Scan): void {
    for (const { name, path, full, isFolder } of this.#list(prefix)) {
      if (this.#borrowed.has(path)) continue;
      if (!isFolder) {
        const version = this.#versionOf(path, full);
        scan.files.add(path);
        if (version) scan.differing.set(path, version);
      } else if (this.#originalFolders.has(path) || !isBuildFolder(full, name)) {
        scan.folders.add(path);
        if (this.#originalFolders.has(path) || this.#mayHoldChanges(path)) this.#scanFolder(`${path}/`, scan);
      }
    }
  }

  #list(prefix: string): Entry[] {
    const folder = `${this.folder}/${prefix}`;
    const stat = fs.lstatSync(folder);
    const listed = this.#listings.get(prefix);
    if (listed && isUntouched(listed, stat)) return listed.entries;
    if ((stat.mode & 0o700) !== 0o700) fs.chmodSync(folder, stat.mode | 0o700);
    const entries = nameableEntries(folder).map((entry) => ({
      name: entry.name,
      path: prefix + entry.name,
      full: folder + entry.name,
      isFolder: entry.isDirectory(),
    }));
    if (Date.now() - stat.ctimeMs > CLOCK_TICK_MS) this.#listings.set(prefix, { ...stampOf(stat), entries });
    return entries;
  }

  #mayHoldChanges(newFolder: string): boolean {
    return this.records(`${newFolder}/`) && !fs.existsSync(join(this.folder, newFolder, "pyvenv.cfg"));
  }

  /** Nothing for a file that is as in the baseline. */
  #versionOf(path: string, full: string): Version | typeof STRAY | undefined {
    const stat = fs.lstatSync(full, { throwIfNoEntry: false });
    if (!stat) return STRAY;
    const seen = this.#seen.get(path);
    if (seen && isUntouched(seen, stat)) return seen.version;
    let version: Version | typeof STRAY | undefined = STRAY;
    if ((stat.isFile() || stat.isSymbolicLink()) && stat.size <= MAX_FILE_BYTES && stat.mode & 0o400) {
      const content = readContent(full, stat);
      if (sameContent(content, this.store.original(path))) version = undefined;
      else if (this.records(path)) {
        version = this.store.put(content);
        this.#times.set(path + version.hash, stat.mtimeMs);
      }
    }
    this.#seen.set(path, { ...stampOf(stat), version });
    return version;
  }
}
