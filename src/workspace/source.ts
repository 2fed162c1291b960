// A project's file as text that can be changed and written back with all its other bytes as they were.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import type { Content } from "./copy/disk.ts";

export interface Source {
  /** Without the byte order mark. */
  text: string;
  /** `latin1` is one character for each byte, whatever the file's author meant by it. */
  encoding: "utf-8" | "utf-16le" | "utf-16be" | "latin1";
  bom: boolean;
}

/** Gives nothing for binary data, which as for git is what has a zero in it. */
export function sourceOf(bytes: Buffer): Source | undefined {
  const marked = getBOMEncoding(bytes);
  const encoding = marked ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes("\0")) return undefined;
  const source = { text, encoding, bom: marked !== null };
  if (encodeLike(source, text).equals(bytes)) return source;
  return { text: bytes.toString("latin1"), encoding: "latin1", bom: false };
}

export const textOf = (bytes: Buffer): string | undefined => sourceOf(bytes)?.text;

/** Empty for a file that is missing or binary. */
export const textIn = (content: Content | undefined): string => (content && textOf(content.bytes)) ?? "";

/** `text` in the encoding of `source`, with its byte order mark. */
export function encodeLike(source: Source, text: string): Buffer {
  const { encoding, bom } = source;
  if (encoding === "latin1") {
    const unknown = [...new Set(text)].find((char) => char > "\x7f" && !source.text.includes(char));
    if (unknown)
      throw new Error(`The file is not UTF-8, and has no "${unknown}". Write it as an escape, or leave it out.`);
  }
  const bytes = Buffer.from((bom ? "\ufeff" : "") + text, encoding === "utf-16be" ? "utf-16le" : encoding);
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}
