import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { HistoryMessage } from "../core/record/events.ts";
import type { Attachment } from "../index.ts";
import { wrongCall } from "./options.ts";

/** A file of any other name is taken as text, and refused if it is none. */
const TYPES = Object.entries({
  "image/png": /\.png$/i,
  "image/jpeg": /\.jpe?g$/i,
  "image/gif": /\.gif$/i,
  "image/webp": /\.webp$/i,
  "application/pdf": /\.pdf$/i,
  "application/octet-stream": /\.(heic|avif|bmp|tiff?|docx?|xlsx?|pptx?|od[tsp]|zip|gz|mp[34]|wav|mov)$/i,
});

/** Call it before a run's recipe moves this process to another folder. */
export async function readAttachments(paths: readonly string[] | undefined): Promise<Attachment[] | undefined> {
  if (!paths) return undefined;
  const { checkAttachedSize } = await import("../runtime/attachments.ts");
  const sizes = await Promise.all(paths.map((path) => reading(path, async () => (await stat(path)).size)));
  checkAttachedSize(sizes.reduce((sum, size) => sum + size, 0));
  const files = paths.map(async (path) => ({
    data: await reading(path, () => readFile(path)),
    mediaType: TYPES.find(([, name]) => name.test(path))?.[0] ?? "text/plain",
    name: basename(path),
  }));
  return Promise.all(files);
}

/** The run checks its shape. */
export async function readHistory(path: string | undefined): Promise<HistoryMessage[] | undefined> {
  if (path === undefined) return undefined;
  const { decodeText } = await import("../text/decode.ts");
  return reading(path, async () => JSON.parse(decodeText(await readFile(path))));
}

function reading<Value>(path: string, read: () => Promise<Value>): Promise<Value> {
  return read().catch((error) => {
    const known = { ENOENT: "There is no such file. Check the path.", EISDIR: "It is a folder. Name a file." };
    throw wrongCall(`${path} cannot be read. ${known[error.code as keyof typeof known] ?? messageOf(error)}`);
  });
}
