// The readers are our own, on a ZIP and an XML library. mammoth gives no list numbers, headers or footers, and
// read-excel-file no number formats, so 61% would read as 0.6125 and a postcode would lose its zeros.
import { isThoughtloopError, messageOf } from "../../../core/errors.ts";
import type { Part } from "../document.ts";
import { Archive, targetOf, unreadable } from "./archive.ts";
import { readExcel } from "./excel.ts";
import { readPowerPoint } from "./powerpoint.ts";
import { readWord } from "./word.ts";

/** By the folder of the main part. A file may have been given another one's extension. */
const READERS = new Map(Object.entries({ word: readWord, xl: readExcel, ppt: readPowerPoint }));

/** Reads all of the file before any of it is given, so that a damaged one is left out whole. */
export async function readOffice(bytes: Buffer, signal?: AbortSignal): Promise<Part[]> {
  let parts: Part[];
  try {
    const archive = await Archive.open(bytes, signal);
    const main = targetOf(await archive.relationships(""), "officeDocument");
    const read = READERS.get(main?.split("/")[0]?.toLowerCase() ?? "");
    if (!main || !read) throw new Error("it is a ZIP archive with no Office document in it");
    parts = await read(archive, main);
  } catch (error) {
    signal?.throwIfAborted();
    if (isThoughtloopError(error)) throw error;
    throw unreadable(
      `It is damaged (${messageOf(error).split(/\.(?: |$)/)[0]}). Get another copy, or save it again from Office.`,
    );
  }
  if (parts.some((part) => "cells" in part || part.text.trim())) return parts;
  throw unreadable("It has no text. If it holds pictures of text, run OCR on them.");
}
