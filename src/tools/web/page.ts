import { legacyHookDecode as decodeAsBrowser, normalizeEncoding } from "@exodus/bytes/encoding.js";
import { clip } from "../../core/json.ts";
import type { Source } from "../../core/record/events.ts";
import { type AddressRules, checkedAddresses } from "./addresses.ts";
import { type Download, download } from "./download.ts";

export interface PageOptions extends AddressRules {
  /** How many characters of a page one call returns. Default 6,000. */
  maxChars: number;
  /** Whether links keep their addresses, so that the model can follow them. Default true. */
  links: boolean;
}

const ACCEPT = "text/html, text/*;q=0.9, application/pdf;q=0.8, */*;q=0.5";

export async function fetchPage(
  { url, start = 0 }: { url: string; start?: number },
  options: PageOptions,
  signal: AbortSignal,
): Promise<{ text: string; sources: Source[] }> {
  const page = await download(parseUrl(url), {
    signal,
    headers: { accept: ACCEPT },
    // With nothing to refuse, the system or the proxy may resolve the name.
    addresses: options.allowPrivate === true && !options.resolve ? undefined : (hop) => checkedAddresses(hop, options),
  });
  if (page.status < 200 || page.status > 299) throw new Error(`${page.url.href} answered HTTP ${page.status}.`);
  const { title, text } = await readPage(page, options, signal);
  if (!text) throw new Error(`${page.url.href} has no text. It may need JavaScript; try another page.`);
  if (start >= text.length) throw new Error(`The page has only ${text.length} characters. Give a lower start.`);
  const part = text.slice(start, start + options.maxChars).replace(/(?<=.)[\ud800-\udbff]$/s, "");
  const end = start + part.length;
  const rest =
    end < text.length
      ? `\n[Shown to character ${end} of ${text.length}. For more, fetch again with start ${end}.]`
      : "";
  const source = { ...(title && { title: clip(title, 150) }), url: page.url.href };
  return { text: `${source.title ? `[${source.title}]\n` : ""}${part}${rest}`, sources: [source] };
}

function parseUrl(text: string): URL {
  if (URL.canParse(text)) return new URL(text);
  throw new Error(`"${clip(text, 100)}" is not a URL. Give a whole one, starting with https://.`);
}

async function readPage(
  { url, type, bytes }: Download,
  { links }: PageOptions,
  signal: AbortSignal,
): Promise<{ title?: string; text: string }> {
  const charset = normalizeEncoding(/charset=["']?([^\s"';,]+)/.exec(type)?.[1] ?? "") ?? undefined;
  const head = bytes.toString("latin1", 0, 200);
  if (head.startsWith("%PDF-")) {
    const { readPdf } = await import("../text/pdf.ts");
    return { text: (await readPdf(bytes, signal)).join("\n\n").trim() };
  }
  if (type.includes("html") || (!type && /<(!doctype )?html/i.test(head))) {
    const { encodingOf, readHtml } = await import("../text/html.ts");
    return readHtml(decodeAsBrowser(bytes, encodingOf(bytes, charset)), { url: links ? url.href : undefined });
  }
  const text = decodeAsBrowser(bytes, charset);
  if ((type && !/^text\/|json|xml|javascript|yaml|octet-stream/.test(type)) || text.includes("\0")) {
    throw new Error(
      `${url.href} is binary data (${clip(type, 60) || "no type"}). Only HTML, text and PDF can be read.`,
    );
  }
  return { text: text.trim() };
}
