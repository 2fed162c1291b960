// Node's own TextDecoder reads windows-1252 as Latin-1, and loses the euro sign and curly quotes.
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { ThoughtloopError } from "../core/errors.ts";

/** The text of a file, without its byte order mark. Nothing is guessed: bytes that are not valid throw `not-text`. */
export function decodeText(bytes: Uint8Array, encoding: string = getBOMEncoding(bytes) ?? "utf-8"): string {
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw notText(`It is not valid ${encoding.toUpperCase()}, so it is in another encoding, damaged or binary`);
  }
  if (text.includes("\0")) throw notText("It has zero bytes, so it is binary, UTF-32, or UTF-16 without a BOM");
  return text;
}

const notText = (cause: string) => new ThoughtloopError("not-text", `${cause}. Save it as UTF-8 text.`);
