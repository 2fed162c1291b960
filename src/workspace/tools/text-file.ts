// Text files as the model sees them (UTF-8, "\n") and as they are on disk.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { type Decoded, decodeText } from "../../text/decode.ts";
import { modeOf, statOf } from "../copy/disk.ts";
import type { WorkingCopy } from "../copy/working-copy.ts";

export interface TextFile extends Decoded {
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
  try {
    return { ...decodeFaithfully(readFileSync(full)), mode: modeOf(stat) };
  } catch (cause) {
    throw new Error(`${path} is a binary file, which the file tools cannot read or edit.`, { cause });
  }
}

/** `text` in the encoding of `file`, with its byte order mark. */
export function encodeLike(file: Decoded, text: string): Buffer {
  const marked = (file.bom ? "\ufeff" : "") + text;
  const bytes = encode(marked, file.encoding);
  if (file.encoding.startsWith("utf-")) return bytes;
  const lost = [...new Set(text)].find((char) => iconv().decode(encode(char, file.encoding), file.encoding) !== char);
  if (lost)
    throw new Error(`The file is in ${file.encoding}, which has no "${lost}". Write it as an escape, or leave it out.`);
  return bytes;
}

/** `text` with the line ending that is commonest in the first of `models` that has any. */
export function withLineEndsOf(text: string, ...models: string[]): string {
  const ends = models.map((model) => model.match(LINE_END)).find(Boolean);
  if (!ends) return text;
  const count = (end: string) => ends.filter((other) => other === end).length;
  const commonest = ["\n", "\r\n", "\r"].reduce((best, end) => (count(end) > count(best) ? end : best));
  return text.replace(LINE_END, commonest);
}

/** A reading that would not give the same bytes back gives way to Latin-1, in which every byte survives an edit. */
function decodeFaithfully(bytes: Buffer): Decoded {
  const decoded = decodeText(bytes);
  const { text, bom, encoding } = decoded;
  const known = encoding === "utf-8" || iconv().encodingExists(encoding);
  if (known && encode((bom ? "\ufeff" : "") + text, encoding).equals(bytes)) return decoded;
  return { text: bytes.toString("latin1"), encoding: "latin1", bom: false };
}

function encode(text: string, encoding: string): Buffer {
  return encoding === "utf-8" ? Buffer.from(text) : iconv().encode(text, encoding);
}

/** Loaded on use: few files need it. */
function iconv(): typeof import("iconv-lite") {
  return createRequire(import.meta.url)("iconv-lite");
}
