// An Office file is a ZIP archive of XML parts, which name each other through relationships.
import { posix } from "node:path";
import { crc32 } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { type Entry, fromBufferPromise, type ZipFile } from "yauzl";
import { ThoughtloopError } from "../../../core/errors.ts";
import { type Element, elementsIn } from "./xml.ts";

export interface Relationship {
  id: string;
  /** The last word of its type, which is the same in the strict and the usual form of the standard. */
  type: string;
  /** A part's name, or the address of a link. */
  target: string;
}

const MB = 2 ** 20;
const ALLOWED = { base: 20 * MB, perByte: 100, most: 400 * MB };
const TOO_MUCH = `It unpacks to over ${ALLOWED.base / MB} MB and ${ALLOWED.perByte} times its size, or over ${ALLOWED.most / MB} MB, which is the limit. Split it.`;
const LOCKED = "It has a password or is rights-protected. Save a copy without protection.";
/** The container of the formats before 2007, which also wraps an encrypted file of today's. */
const COMPOUND_FILE = Buffer.from("d0cf11e0", "hex");

export const unreadable = (message: string) => new ThoughtloopError("unreadable-document", message);

export class Archive {
  readonly #zip: ZipFile;
  readonly #entries: Map<string, Entry>;
  readonly #signal: AbortSignal | undefined;
  readonly #counted = new Set<Entry>();
  #allowed = ALLOWED.base;
  #spent = 0;

  static async open(bytes: Buffer, signal?: AbortSignal): Promise<Archive> {
    if (bytes.length === 0) throw unreadable("It is empty. If it is kept in the cloud, download it.");
    if (bytes.subarray(0, 4).equals(COMPOUND_FILE)) {
      const isLocked = bytes.includes("EncryptedPackage", 0, "utf16le");
      throw unreadable(
        isLocked ? LOCKED : "It is in the format of Office 2003, despite its name. Save it again from Office.",
      );
    }
    if (bytes.toString("latin1", 0, 2) !== "PK") {
      throw unreadable(
        "It is not an Office file, despite its name. Give it its real extension, or save it again from Office.",
      );
    }
    const zip = await fromBufferPromise(bytes);
    const entries = new Map<string, Entry>();
    for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
    return new Archive(zip, entries, signal);
  }

  private constructor(zip: ZipFile, entries: Map<string, Entry>, signal: AbortSignal | undefined) {
    this.#zip = zip;
    this.#entries = entries;
    this.#signal = signal;
  }

  /** Counts against the limit on unpacking. Text that a file stores once and uses often counts each time. */
  spend(size: number): void {
    this.#spent += size;
    if (this.#spent > Math.min(this.#allowed, ALLOWED.most)) throw unreadable(TOO_MUCH);
  }

  has(part: string): boolean {
    return this.#entries.has(part.toLowerCase());
  }

  elements(part: string, ...names: string[]): AsyncGenerator<Element> {
    return elementsIn(this.#text(part), names);
  }

  /** For a small part, which may be absent. */
  async all(part: string | undefined, ...names: string[]): Promise<Element[]> {
    const found: Element[] = [];
    if (part && this.has(part)) for await (const element of this.elements(part, ...names)) found.push(element);
    return found;
  }

  /** Those of the archive itself, for the part "". */
  async relationships(part: string): Promise<Relationship[]> {
    const { dir, base } = posix.parse(part);
    const listed = await this.all(posix.join(dir, "_rels", `${base}.rels`), "Relationship");
    return listed.map(({ attributes: { Id = "", Type = "", Target = "", TargetMode } }) => ({
      id: Id,
      type: posix.basename(Type),
      target: TargetMode === "External" ? Target : posix.resolve("/", dir, Target.replaceAll("\\", "/")).slice(1),
    }));
  }

  async *#text(part: string): AsyncGenerator<string> {
    const entry = this.#entries.get(part.toLowerCase());
    if (!entry) throw new Error(`${part} is missing`);
    if (entry.isEncrypted()) throw unreadable(LOCKED);
    if (!this.#counted.has(entry)) this.#allowed += ALLOWED.perByte * entry.compressedSize;
    this.#counted.add(entry);
    // The stream fails as soon as it passes the size that it declared.
    this.spend(entry.uncompressedSize);
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    let checksum = 0;
    for await (const chunk of await this.#zip.openReadStreamPromise(entry)) {
      this.#signal?.throwIfAborted();
      checksum = crc32(chunk, checksum);
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
      yield decoder.decode(chunk, { stream: true });
    }
    if (checksum !== entry.crc32) throw new Error(`${part} fails its checksum`);
  }
}

export const targetOf = (relationships: readonly Relationship[], wanted: string): string | undefined =>
  relationships.find(({ type }) => type === wanted)?.target;
