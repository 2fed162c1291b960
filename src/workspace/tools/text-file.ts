// Text files as the model sees them (UTF-8, "\n") and as they are on disk.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { modeOf, statOf } from "../copy/disk.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";
import { type Source, sourceOf } from "../source.ts";

interface TextFile extends Source {
  mode: number;
}

export const MAX_TEXT_BYTES = 4 * 1024 * 1024;
export const LINE_END = /\r\n|\r|\n/g;

/** `path` comes from `resolve`. */
export function readText(copy: WorkingCopy, path: string): TextFile {
  const full = join(copy.folder, path);
  const stat = statOf(full);
  if (!stat) throw new Error(`There is no file ${path}. Use list_files to see what there is.`);
  if (!stat.isFile()) throw new Error(`${path || "."} is not a file. Use list_files to see what a folder holds.`);
  if (stat.size > MAX_TEXT_BYTES) {
    throw new Error(`${path} is too large for the file tools (${(stat.size / 2 ** 20).toFixed(1)} MB, over 4 MB).`);
  }
  const source = sourceOf(readFileSync(full));
  if (!source) throw new Error(`${path} is a binary file, which the file tools cannot read or edit.`);
  return { ...source, mode: modeOf(stat) };
}

/** None, if the file cannot be read as text. */
export function linesOf(copy: WorkingCopy, path: string): string[] {
  try {
    return readText(copy, copy.resolve(path)).text.split(LINE_END);
  } catch {
    return [];
  }
}

/** `text` with the line ending that is commonest in the first of `models` that has any. */
export function withLineEndsOf(text: string, ...models: string[]): string {
  const ends = models.map((model) => model.match(LINE_END)).find(Boolean);
  if (!ends) return text;
  const count = (end: string) => ends.filter((other) => other === end).length;
  const commonest = ["\n", "\r\n", "\r"].reduce((best, end) => (count(end) > count(best) ? end : best));
  return text.replace(LINE_END, commonest);
}
