// What a working copy borrows from the project (uses in place, without copying), what it leaves out, and what never counts as a change.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import ignore, { type Ignore } from "ignore";

/** Larger files are borrowed like dependencies, and are never part of a change. */
export const MAX_FILE_BYTES = 32 * 1024 * 1024;

const names = (list: string): Set<string> => new Set(list.split(" "));
const DEPENDENCIES = names("node_modules bower_components __pypackages__ .tox .nox .pixi");
const DEPENDENCIES_IF_IGNORED = names("vendor deps Pods");
const NEVER_COPIED = names(
  ".git .hg .svn .jj .thoughtloop __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .nyc_output .next .turbo .gradle .terraform",
);
const BUILD_FILES = ["Cargo.toml", "pom.xml"];
const SECRETS = /^(\.env(\.(?!example$|sample$|template$|test$).+)?|\.envrc|\.npmrc|\.pypirc|\.netrc)$/;

/** In any case, because `.GIT` is `.git` on some file systems. */
export const isNeverCopied = (name: string): boolean => NEVER_COPIED.has(name.toLowerCase());
export const isDependencyName = (name: string): boolean => DEPENDENCIES.has(name);
export const isSecretsFile = (name: string): boolean => SECRETS.test(name);

export function isDependencyFolder(folder: string, name: string, isIgnored: () => boolean): boolean {
  if (DEPENDENCIES.has(name) || (DEPENDENCIES_IF_IGNORED.has(name) && isIgnored())) return true;
  return existsSync(`${folder}/pyvenv.cfg`) || (name.includes("env") && existsSync(`${folder}/conda-meta`));
}

/** Too large to copy, and too slow to build again for each test run: so each copy builds its own, and keeps it. */
export function isBuildFolder(folder: string, name: string): boolean {
  return name === "target" && BUILD_FILES.some((file) => existsSync(join(dirname(folder), file)));
}

export const createsBuildFolder = (path: string): boolean => BUILD_FILES.includes(basename(path));

/** The project's `.gitignore` files as they were at the start, so that editing one hides nothing. */
export class IgnoreRules {
  readonly #rules: [prefix: string, rules: Ignore][] = [];
  readonly #tracked: Set<string>;

  /** `tracked` are the files that git tracks although a rule matches them. */
  constructor(tracked: readonly string[]) {
    this.#tracked = new Set(tracked.flatMap((path) => [path, ...parentsOf(path).map((folder) => `${folder}/`)]));
  }

  /** Outer folders first. `prefix` is empty, or ends in a slash. */
  add(prefix: string, text: string): void {
    this.#rules.push([prefix, ignore({ ignorecase: false, allowRelativePaths: true }).add(text)]);
  }

  /** A folder's path ends in a slash. */
  ignores(path: string): boolean {
    if (this.#tracked.has(path)) return false;
    let ignored = false;
    for (const [prefix, rules] of this.#rules) {
      if (!path.startsWith(prefix) || path === prefix) continue;
      const verdict = rules.test(path.slice(prefix.length));
      if (verdict.ignored || verdict.unignored) ignored = verdict.ignored;
    }
    return ignored;
  }
}

/** The folders above a relative path, outermost first. */
export function parentsOf(path: string): string[] {
  const parts = path.split("/");
  return parts.slice(1).map((_, depth) => parts.slice(0, depth + 1).join("/"));
}
