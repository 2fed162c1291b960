import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { getDocumentProxy } from "unpdf"; // Pinned: 1.9 and later fail to load on Node 20.
import { ownRequire } from "../../package/require.ts";

export interface PdfText {
  pages: string[];
  /** Some text was left out, since its font needs a character map that is not installed. */
  lacksMaps: boolean;
}

/** What we read of a form's field or a typed note. */
interface Annotation {
  subtype?: string;
  fieldName?: string;
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  options?: { exportValue: string; displayValue: string }[];
  contentsObj?: { str: string };
  hidden?: boolean;
  password?: boolean;
}

const MAX_PAGES = 10_000;

/** `beforePage` may throw to stop. PDF.js takes `bytes` over. */
export async function readPages(bytes: Uint8Array, beforePage: () => void): Promise<PdfText> {
  const text: PdfText = { pages: [], lacksMaps: false };
  // Chinese, Japanese and Korean fonts often name a standard map, which unpdf does not ship.
  class BinaryDataFactory {
    async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
      if (kind !== "cMapUrl") throw new Error("Text needs no fonts or image decoders.");
      try {
        const folder = dirname(ownRequire().resolve("pdfjs-dist/package.json"));
        return new Uint8Array(await readFile(join(folder, "cmaps", filename)));
      } catch (error) {
        text.lacksMaps = true;
        throw error;
      }
    }
  }
  // It would print warnings to standard output.
  const pdf = await getDocumentProxy(bytes, { verbosity: 0, BinaryDataFactory, cMapPacked: true });
  try {
    if (pdf.numPages > MAX_PAGES) throw new Error(`it has ${pdf.numPages} pages, and the limit is ${MAX_PAGES}`);
    for (let number = 1; number <= pdf.numPages; number++) {
      await setImmediate();
      beforePage();
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      const printed = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
      const entries = new Set((await page.getAnnotations()).flatMap(entryOf));
      text.pages.push([printed, ...entries].join("\n\n"));
      page.cleanup();
    }
    return text;
  } finally {
    await pdf.loadingTask.destroy();
  }
}

/** What a person filled in or typed on the page, which is not part of its text. */
function entryOf(annotation: Annotation): string[] {
  const { subtype, fieldName, alternativeText, fieldValue, options = [], contentsObj } = annotation;
  if (subtype === "FreeText") return contentsObj?.str ? [contentsObj.str] : [];
  if (subtype !== "Widget" || annotation.hidden || annotation.password) return [];
  const shown = (value: string) => options.find(({ exportValue }) => exportValue === value)?.displayValue ?? value;
  const value = [fieldValue ?? []].flat().map(shown).join(", ");
  return value ? [`${alternativeText || fieldName}: ${value}`] : [];
}
