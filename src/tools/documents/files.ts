import { type Dirent, readdirSync, realpathSync, statSync } from "node:fs";
import { extname, join, sep } from "node:path";
import { hasCode, messageOf, ThoughtloopError } from "../../core/errors.ts";

export interface Unreadable {
  path: string;
  /** The cause, and how to fix it. */
  reason: string;
}

export interface Listing {
  /** From each path to a stamp that changes when the file does. */
  files: Map<string, string>;
  unreadable: Unreadable[];
}

const MAX_FILES = 200_000;
const KINDS = {
  markdown: /^\.(md|markdown|mdx)$/,
  text: /^\.(txt|text|rst|adoc)$/,
  html: /^\.(html?|xhtml)$/,
  pdf: /^\.pdf$/,
  jsonl: /^\.(jsonl|ndjson)$/,
  json: /^\.json$/,
  csv: /^\.[ct]sv$/,
  office: /^\.(doc[xm]|dotx|xls[xm]|xltx|ppt[xm]|ppsx|potx)$/,
  /** Documents that we cannot read. Skipping them silently would look like a failed search. */
  unread: /^\.(doc|ppt|xlsb?|od[tps]|rtf|epub|pages|numbers)$/,
};
export type Kind = keyof typeof KINDS;

export function kindOf(path: string): Kind | undefined {
  const extension = extname(path).toLowerCase();
  return (Object.keys(KINDS) as Kind[]).find((kind) => KINDS[kind].test(extension));
}

/** Real paths in a fixed order, so that the same documents have the same index however they are named. */
export function resolveRoots(paths: string | readonly string[]): string[] {
  const given = [paths].flat();
  if (given.length === 0 || !given.every((path) => typeof path === "string" && path)) {
    throw new ThoughtloopError("no-documents", "Give the path of a file or a folder of documents.");
  }
  const roots = given.map((path) => {
    try {
      return realpathSync(path);
    } catch (cause) {
      throw new ThoughtloopError("no-documents", `Cannot read ${path}. ${reasonOf(cause)}`, { cause });
    }
  });
  return [...new Set(roots)].sort();
}

export function reasonOf(error: unknown): string {
  if (hasCode(error, "ENOENT") || hasCode(error, "ENOTDIR")) return "It does not exist. Check the path.";
  if (hasCode(error, "EACCES") || hasCode(error, "EPERM")) return "Permission is denied. Make it readable.";
  return messageOf(error);
}

export function listFiles(roots: readonly string[]): Listing {
  const listing: Listing = { files: new Map(), unreadable: [] };
  const pending = roots.map((path) => ({ path, isLink: false }));
  for (const { path, isLink } of pending) {
    if (listing.files.size > MAX_FILES) break;
    try {
      if (isLink) {
        checkLink(path, roots);
        continue;
      }
      const stats = statSync(path);
      if (stats.isFile()) listing.files.set(path, `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`);
      else if (!stats.isDirectory()) throw new Error("It is not a regular file. Save its text to one.");
      const entries = stats.isDirectory() ? readdirSync(path, { withFileTypes: true }).filter(isWanted) : [];
      for (const entry of entries) pending.push({ path: join(path, entry.name), isLink: entry.isSymbolicLink() });
    } catch (error) {
      listing.unreadable.push({ path, reason: reasonOf(error) });
    }
  }
  if (listing.files.size > MAX_FILES) {
    throw new ThoughtloopError(
      "too-many-documents",
      `${roots.join(", ")} has over ${MAX_FILES} documents. Name a smaller folder.`,
    );
  }
  return listing;
}

/** Leaves out hidden files, Office's lock files, installed packages and their lock file, and kinds that are not documents. */
function isWanted(entry: Dirent): boolean {
  if (/^(\.|~\$|node_modules$|package-lock\.json$)/.test(entry.name)) return false;
  return entry.isDirectory() || entry.isSymbolicLink() || kindOf(entry.name) !== undefined;
}

/** No link is followed: one within the roots is found anyway, and one out of them could hand any file to the model. */
function checkLink(path: string, roots: readonly string[]): void {
  if (!kindOf(path) && !statSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  const target = realpathSync(path);
  if (roots.some((root) => `${target}${sep}`.startsWith(join(root, sep)))) return;
  throw new Error(`It links to ${target}, outside the documents. Name that path too.`);
}
