import { once } from "node:events";
import { existsSync } from "node:fs";
import { Worker } from "node:worker_threads";
import { messageOf, ThoughtloopError, warn } from "../../core/errors.ts";
import { ownFile } from "../../package/own-package.ts";
import type { PdfText } from "./pdf-pages.ts";
import type { PdfReply } from "./pdf-worker.ts";

const NEEDS_MAPS = "has a Chinese, Japanese or Korean font that needs more tables. Run: npm install pdfjs-dist@4";
// The radicals that Unicode does not normalise, and at the same places, the characters that they look like.
const RADICALS = "⺒⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻲";
const CHARACTERS = "巳民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙亀";

/** Kept for the next PDF, since loading PDF.js takes longer than reading most. */
let idle: Worker | undefined;

/** The text of each page. */
export async function readPdf(bytes: Uint8Array, signal?: AbortSignal): Promise<string[]> {
  const unreadable = (message: string, cause?: unknown) =>
    new ThoughtloopError("unreadable-document", message, { cause });
  const { pages, lacksMaps } = await textOf(new Uint8Array(bytes), signal).catch((cause: unknown) => {
    signal?.throwIfAborted();
    throw Object(cause).name === "PasswordException"
      ? unreadable("The PDF has a password. Save a copy without one.", cause)
      : unreadable(`It is not a usable PDF (${messageOf(cause).replace(/\.$/, "")}). Export it again.`, cause);
  });
  if (!pages.some((page) => page.trim())) {
    if (lacksMaps) throw new ThoughtloopError("missing-package", `The PDF ${NEEDS_MAPS}`);
    throw unreadable("The PDF has no text, as with a scan. Run OCR on it.");
  }
  if (lacksMaps) warn(`part of a PDF is left out, since it ${NEEDS_MAPS}`);
  return pages.map(restoreCharacters);
}

async function textOf(bytes: Uint8Array<ArrayBuffer>, signal: AbortSignal | undefined): Promise<PdfText> {
  const worker = idle ?? newWorker();
  if (!worker) return (await import("./pdf-pages.ts")).readPages(bytes, () => signal?.throwIfAborted());
  idle = undefined;
  try {
    worker.ref();
    worker.postMessage(bytes, [bytes.buffer]);
    const [reply] = (await once(worker, "message", { signal })) as [PdfReply];
    if (!("pages" in reply)) throw Object.assign(new Error(), reply);
    worker.unref();
    idle ??= worker;
    return reply;
  } finally {
    if (idle !== worker) void worker.terminate();
  }
}

/** Nothing in an app that has bundled this package, and so left the thread's file behind. */
function newWorker(): Worker | undefined {
  let file: string;
  try {
    file = ownFile("dist/tools/text/pdf-worker.js");
  } catch {
    return undefined;
  }
  if (!existsSync(file)) return undefined;
  const worker = new Worker(file, { execArgv: [], resourceLimits: { maxOldGenerationSizeMb: 1024 } });
  return worker.on("error", () => {
    if (idle === worker) idle = undefined;
  });
}

/** Where a font draws a Chinese character and a radical alike, PDF writers often record the radical, which no query has. */
export function restoreCharacters(text: string): string {
  return text.replace(
    /[\u2e80-\u2fdf]/g,
    (radical) => CHARACTERS[RADICALS.indexOf(radical)] ?? radical.normalize("NFKC"),
  );
}
