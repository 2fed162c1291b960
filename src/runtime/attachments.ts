// Taking in a user's files: each is checked and read before anything is written.

import type { ModelInfo } from "../core/contracts/model.ts";
import { messageOf, ThoughtloopError } from "../core/errors.ts";
import { addBlob } from "../core/hash.ts";
import { clip } from "../core/json.ts";
import type { StoredAttachment } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { estimateTokens } from "../core/record/usage.ts";
import { attachmentsIn, formOf, PDF } from "../core/step/attachments.ts";
import { within } from "../core/wait.ts";

/** A PNG, JPEG, GIF or WebP image, a PDF, or a text file. A message takes up to 20, and 20 MB in all. */
export interface Attachment {
  /** The file's bytes. Text must be UTF-8, have a byte order mark, or name its `charset` in `mediaType`. */
  data: Uint8Array | ArrayBuffer;
  /** Such as `image/png`, `application/pdf` or `text/csv`. JSON, XML and YAML count as text. */
  mediaType: string;
  /** The file name that the model and the trace show. */
  name?: string;
}

/** What goes into an event, and the blobs to write with it. */
export interface Attached {
  attachments?: StoredAttachment[];
  blobs?: Map<string, string>;
}

interface Reader {
  /** Of the model that is to read the files. It is asked only if there are any. */
  info(): Promise<ModelInfo | undefined> | ModelInfo | undefined;
  redact(text: string): string;
  signal?: AbortSignal;
  /** The conversation that the files join. */
  state?: State;
}

export const MAX_ATTACHED_BYTES = 20e6;
const MAX_FILES = 20;
/** For a model whose window is unknown. */
const MAX_TEXT_TOKENS = 1e6;
const PDF_MS = 60_000;
const IMAGE_STARTS = Object.entries({
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8/,
  "image/webp": /^RIFF.{4}WEBP/s,
});
const TEXT_TYPE = /^text\/|[/+](json|jsonl|x-ndjson|xml|(x-)?yaml|toml|(x-)?javascript|typescript|sql|x-sh|rfc822)$/;

const refusal = (message: string): ThoughtloopError => new ThoughtloopError("invalid-attachment", message);

/** For `resume` and `fork`, where the message may be left out. */
export function attachToMessage(
  given: { message?: string; attachments?: readonly Attachment[] },
  reader: Reader,
): Promise<Attached> {
  if (given.message === undefined && given.attachments?.length)
    throw refusal("Attachments go with a message. Add one.");
  return attach(given.attachments, reader);
}

export async function attach(given: readonly Attachment[] | undefined, reader: Reader): Promise<Attached> {
  if (given === undefined || given?.length === 0) return {};
  const files = checked(given);
  const info = (await reader.info()) ?? {};
  const blobs = new Map<string, string>();
  const attachments: StoredAttachment[] = [];
  const earlier = (reader.state ? attachmentsIn(reader.state) : []).filter((file) => formOf(file, info) === "text");
  let room = earlier.reduce(
    (left, { text }) => left - estimateTokens(text?.chars ?? 0),
    info.contextTokens ?? MAX_TEXT_TOKENS,
  );
  for (const [index, file] of files.entries()) {
    try {
      const stored = await store(file, info, reader, blobs);
      const form = formOf(stored, info);
      if (!form)
        throw new Error("The model takes no images. Choose one that does, or say in words what this one shows.");
      // Nothing compacts a user's message, so one that is too long would end the conversation for good.
      if (form === "text") room -= estimateTokens(new TextEncoder().encode(blobs.get(stored.text?.hash ?? "")).length);
      if (form === "text" && room < 0) {
        const beside = earlier.length > 0 ? ", beside the files that this conversation has" : "";
        const fix = "Attach a part, or give the agent a tool to search it.";
        throw new Error(`Its text does not fit the model's context window${beside}. ${fix}`);
      }
      attachments.push(stored);
    } catch (error) {
      throw refusal(
        `${file.name ? JSON.stringify(file.name) : `File ${index + 1}`} cannot be attached. ${messageOf(error)}`,
      );
    }
  }
  return { attachments, blobs };
}

type Checked = Attachment & { data: Uint8Array };

function checked(given: readonly Attachment[]): Checked[] {
  const fits = (file: Attachment): boolean =>
    (file?.data instanceof ArrayBuffer || ArrayBuffer.isView(file?.data)) && typeof file.mediaType === "string";
  if (!Array.isArray(given) || !given.every(fits))
    throw refusal(
      "Give attachments as a list of { data, mediaType, name }, where data is bytes, such as a Uint8Array.",
    );
  if (given.length > MAX_FILES) throw refusal(`A message takes up to ${MAX_FILES} attachments, not ${given.length}.`);
  checkAttachedSize(given.reduce((bytes, { data }) => bytes + data.byteLength, 0));
  return given.map(({ data, mediaType, name }) => ({
    data:
      data instanceof ArrayBuffer
        ? new Uint8Array(data)
        : new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
    mediaType,
    name: name ? clip(String(name), 200) : undefined,
  }));
}

export function checkAttachedSize(bytes: number): void {
  if (bytes > MAX_ATTACHED_BYTES)
    throw refusal(
      `The attachments of a message may be ${MAX_ATTACHED_BYTES / 1e6} MB in all, and these are ${Math.ceil(bytes / 1e5) / 10} MB. Send fewer or smaller ones.`,
    );
}

async function store(
  file: Checked,
  info: ModelInfo,
  reader: Reader,
  blobs: Map<string, string>,
): Promise<StoredAttachment> {
  const { data, name } = file;
  if (data.length === 0) throw new Error("It is empty.");
  const mediaType = typeOf(file);
  const own = await textOf({ ...file, mediaType }, file.mediaType, info, reader.signal);
  const text = own && reader.redact(own);
  const asText = text === undefined ? undefined : { hash: await addBlob(blobs, text), chars: text.length };
  const hash = asText && mediaType !== PDF ? asText.hash : await addBlob(blobs, await base64(data));
  return {
    ...(name && { name: reader.redact(name) }),
    mediaType,
    bytes: data.length,
    hash,
    ...(asText && { text: asText }),
    ...(text !== own && { redacted: true }),
  };
}

/** An image or a PDF is known by its first bytes, since labels are often wrong, and servers refuse those. */
function typeOf({ data, mediaType }: Checked): string {
  const head = String.fromCharCode(...data.subarray(0, 1024));
  const label = mediaType.replace(/;.*/s, "").trim().toLowerCase();
  const image = IMAGE_STARTS.find(([, start]) => start.test(head))?.[0];
  if (TEXT_TYPE.test(label)) return label;
  if (image) return image;
  if (label === PDF ? head.includes("%PDF-") : head.startsWith("%PDF-")) return PDF;
  if (label === PDF || IMAGE_STARTS.some(([type]) => type === label))
    throw new Error(`Its bytes are not those of ${label}. Save it again.`);
  throw new Error(
    `Its type is ${clip(label, 100) || "not given"}. Give a PNG, JPEG, GIF or WebP image, a PDF, or a text file.`,
  );
}

async function textOf(
  { data, mediaType }: Checked,
  label: string,
  info: ModelInfo,
  signal = new AbortController().signal,
): Promise<string | undefined> {
  if (TEXT_TYPE.test(mediaType)) {
    const { decodeText } = await import("../text/decode.ts");
    const text = decodeText(data, /;\s*charset="?([\w-]+)/i.exec(label)?.[1]).replaceAll("\r\n", "\n");
    if (!text.trim()) throw new Error("It is empty.");
    return text;
  }
  if (mediaType !== PDF) return undefined;
  const reading = new AbortController();
  try {
    const { readPdf } = await import("../tools/text/pdf.ts");
    return (await within(readPdf(data, reading.signal), signal, PDF_MS)).join("\n\n");
  } catch (error) {
    reading.abort();
    // This model reads the PDF itself, a scan too. The text was only for another that may follow it.
    if (info.takes?.pdf && !/password|not a usable/.test(messageOf(error))) return undefined;
    throw error;
  }
}

async function base64(bytes: Uint8Array): Promise<string> {
  return (await import("@exodus/bytes/base64.js")).toBase64(bytes);
}
