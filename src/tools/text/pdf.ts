import { setImmediate } from "node:timers/promises";
import { getDocumentProxy } from "unpdf"; // Pinned: 1.9 and later fail to load on Node 20.
import { messageOf, ThoughtloopError } from "../../core/errors.ts";

const MAX_PAGES = 10_000;
// The radicals that Unicode does not normalise, and at the same places, the characters that they look like.
const RADICALS = "⺒⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻲";
const CHARACTERS = "巳民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙亀";

/** The text of each page. */
export async function readPdf(bytes: Uint8Array, signal?: AbortSignal): Promise<string[]> {
  const unreadable = (message: string, cause?: unknown) =>
    new ThoughtloopError("unreadable-document", message, { cause });
  let pages: string[];
  try {
    pages = (await readPages(bytes, signal)).map(restoreCharacters);
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof Error && cause.name === "PasswordException") {
      throw unreadable("The PDF has a password. Save a copy without one.", cause);
    }
    throw unreadable(`It is not a usable PDF (${messageOf(cause).replace(/\.$/, "")}). Export it again.`, cause);
  }
  if (!pages.some((page) => page.trim())) throw unreadable("The PDF has no text, as with a scan. Run OCR on it.");
  return pages;
}

async function readPages(bytes: Uint8Array, signal: AbortSignal | undefined): Promise<string[]> {
  // PDF.js takes its input over, and would print warnings to standard output.
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  try {
    if (pdf.numPages > MAX_PAGES) throw new Error(`it has ${pdf.numPages} pages, and the limit is ${MAX_PAGES}`);
    const pages: string[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      await setImmediate(undefined, { signal });
      const page = await pdf.getPage(number);
      const { items } = await page.getTextContent();
      pages.push(items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join(""));
      page.cleanup();
    }
    return pages;
  } finally {
    await pdf.loadingTask.destroy();
  }
}

/** Where a font draws a Chinese character and a radical alike, PDF writers often record the radical, which no query has. */
export function restoreCharacters(text: string): string {
  return text.replace(
    /[\u2e80-\u2fdf]/g,
    (radical) => CHARACTERS[RADICALS.indexOf(radical)] ?? radical.normalize("NFKC"),
  );
}
