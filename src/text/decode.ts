import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import { ThoughtloopError } from "../core/errors.ts";

export interface Decoded {
  /** Without the byte order mark. Line ends are as they were. */
  text: string;
  /** In lower case, such as `utf-8`, `utf-16le`, `gb18030` or `windows-1252`. */
  encoding: string;
  bom: boolean;
}

const MARKS: [encoding: string, mark: number[]][] = [
  ["utf-8", [0xef, 0xbb, 0xbf]],
  ["utf-32le", [0xff, 0xfe, 0, 0]],
  ["utf-32be", [0, 0, 0xfe, 0xff]],
  ["utf-16le", [0xff, 0xfe]],
  ["utf-16be", [0xfe, 0xff]],
];
const SAMPLE_BYTES = 8192;
const UNSURE = 10;
/** Signs of the wrong encoding: unused codes, half-width kana, a capital or a foreign sign within a word, a heap of accents. */
const ODDITY =
  /[\u0080-\u009f\ue000-\uf8ff\uff61-\uff9f\ufffd]|(?<=\p{Ll})(?![A-Z])\p{Lu}|(?<=[a-z])[\p{sc=Han}\p{Sc}](?=[a-z])|[\u00a1-\u017f]{4}/gu;

/**
 * Reads text as people save it, or throws `not-text`. A byte order mark decides; then valid UTF-8; then `declared`,
 * the charset that a header or a tag names; and last a guess among the legacy encodings.
 */
export function decodeText(bytes: Uint8Array, declared?: string): Decoded {
  const [marked, mark = []] = MARKS.find(([, mark]) => mark.every((byte, at) => bytes[at] === byte)) ?? [];
  const encoding = marked ?? detect(bytes, declared);
  const text = decodeAs(encoding, bytes.subarray(mark.length));
  if (isBinary(text)) {
    throw new ThoughtloopError("not-text", "It holds binary data, not text. Save it as UTF-8 text.");
  }
  return { text, encoding, bom: marked !== undefined };
}

function detect(bytes: Uint8Array, declared: string | undefined): string {
  const wide = unmarkedUtf16(bytes.subarray(0, SAMPLE_BYTES));
  if (wide) return wide;
  if (isUtf8(bytes)) return "utf-8";
  const named = declared && supported(declared);
  if (named && !named.startsWith("utf-")) return named;
  return isDamagedUtf8(bytes) ? "utf-8" : guessLegacy(bytes);
}

/** In UTF-16, spaces, digits and line ends put a zero byte on one side of each pair. */
function unmarkedUtf16(sample: Uint8Array): string | undefined {
  if (!sample.includes(0)) return undefined;
  let even = 0;
  let odd = 0;
  for (let at = 0; at + 1 < sample.length; at += 2) {
    if (sample[at] === 0) even++;
    if (sample[at + 1] === 0) odd++;
  }
  if (Math.max(even, odd) < Math.max(2, sample.length / 100)) return undefined;
  if (odd > even * 3) return "utf-16le";
  return even > odd * 3 ? "utf-16be" : undefined;
}

/** A stray byte, or an end cut off in mid-character, must not turn all the rest into another encoding. */
function isDamagedUtf8(bytes: Uint8Array): boolean {
  const text = decodeAs("utf-8", bytes.subarray(0, 1 << 20));
  return count(text, /[\u0080-\ufffc]/g) >= 3 * count(text, /\ufffd/g) && /[\u0080-\ufffc]/.test(text);
}

function guessLegacy(bytes: Uint8Array): string {
  // Loaded on use, yet synchronously: few files need it.
  const chardet = createRequire(import.meta.url)("chardet") as typeof import("chardet");
  const start = Math.max(0, bytes.findIndex((byte) => byte > 0x7f) - 200);
  const sample = bytes.subarray(start, start + SAMPLE_BYTES);
  const guesses = chardet.analyse(sample);
  // On a few words chardet is unsure, and then the commonest encodings go before its guesses.
  const sure = guesses.filter(({ confidence }) => confidence > UNSURE).map(({ name }) => name);
  const names = [...sure, "windows-1252", "gb18030", "macintosh", ...guesses.map(({ name }) => name)];
  let best = { encoding: "", oddities: Infinity };
  for (const encoding of new Set(names.map(supported))) {
    if (!encoding || encoding.startsWith("utf-")) continue;
    const oddities = new TextDecoder(encoding).decode(sample, { stream: true }).match(ODDITY)?.length ?? 0;
    if (oddities <= sample.filter((byte) => byte > 0x7f).length / 100) return encoding;
    if (oddities < best.oddities) best = { encoding, oddities };
  }
  return best.encoding;
}

function supported(label: string): string | undefined {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

function decodeAs(encoding: string, bytes: Uint8Array): string {
  if (encoding.startsWith("utf-32")) return decodeUtf32(bytes, encoding === "utf-32le");
  const decoder = new TextDecoder(encoding, { ignoreBOM: true });
  if (encoding === "utf-8") return decoder.decode(bytes);
  // Unless it streams, Node reads windows-1252 as Latin-1, and loses the euro sign and curly quotes.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

function decodeUtf32(bytes: Uint8Array, littleEndian: boolean): string {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  let text = "";
  for (let at = 0; at + 4 <= bytes.length; at += 4) {
    const point = view.getUint32(at, littleEndian);
    text += point > 0x10ffff ? "\ufffd" : String.fromCodePoint(point);
  }
  return text;
}

/** Tabs, line ends, form feeds and a terminal's escapes are text, and so is a stray control character. */
function isBinary(text: string): boolean {
  const sample = text.slice(0, SAMPLE_BYTES);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is counted
  return count(sample, /[\0-\x06\x0e-\x19\x1c-\x1f]/g) > Math.max(1, sample.length / 50);
}

function count(text: string, pattern: RegExp): number {
  return text.length - text.replace(pattern, "").length;
}
