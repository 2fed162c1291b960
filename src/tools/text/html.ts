import { runInNewContext } from "node:vm";
import sniffEncoding from "html-encoding-sniffer";
import { compile, type FormatCallback, type HtmlToTextOptions } from "html-to-text";
import { ThoughtloopError } from "../../core/errors.ts";

const TIME_LIMIT_MS = 10_000;
/** Below this, no page is slow, and a watchdog would cost more than the work. */
const SMALL_CHARS = 50_000;
const UNSEEN = [
  ...["title", "nav", "template", "svg", "img", "select", "hr", "[hidden]"],
  ...["display:none", "display: none", "visibility:hidden", "visibility: hidden"].map((rule) => `[style*="${rule}" i]`),
];

/** Without this, neighbouring cells run together: 1 and 2 read as 12. */
const cell: FormatCallback = (element, walk, builder) => {
  walk(element.children, builder);
  builder.addInline(" | ");
};

const row: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 1 });
  builder.addInline("| ");
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 1 });
};

/** Shows where a link leads only when the page has an address, which comes as the builder's metadata. */
const link: FormatCallback = (element, walk, builder) => {
  walk(element.children, builder);
  const { metadata: base } = builder as { metadata?: string };
  const href: string | undefined = element.attribs?.href;
  if (!base || !href || href.startsWith("#") || !URL.canParse(href, base)) return;
  const url = new URL(href, base);
  if (/^https?:$/.test(url.protocol)) builder.addInline(` <${url.href}>`);
};

const OPTIONS: HtmlToTextOptions = {
  wordwrap: false,
  formatters: { cell, row, link },
  selectors: [
    ...UNSEEN.map((selector) => ({ selector, format: "skip" })),
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, format: "paragraph" })),
    ...["div", "dt", "dd", "table", "caption", "figcaption", "summary"].map((selector) => ({
      selector,
      format: "block",
      options: { leadingLineBreaks: 2, trailingLineBreaks: 2 },
    })),
    { selector: "tr", format: "row" },
    { selector: "td", format: "cell" },
    { selector: "th", format: "cell" },
    { selector: "a", format: "link" },
  ],
};

const convert: (html: string, base?: string) => string = compile(OPTIONS);

/** What a byte order mark, the header's `charset` or a `<meta>` declares, in that order. */
export function encodingOf(bytes: Uint8Array, charset?: string): string {
  return sniffEncoding(bytes, { transportLayerEncodingLabel: charset, defaultEncoding: "UTF-8" });
}

/** What a reader would see. With `url`, links keep their addresses. */
export function readHtml(
  html: string,
  page: { url?: string; timeLimitMs?: number } = {},
): { title?: string; text: string } {
  const title = /<title[^<>]{0,200}>([^<]{1,1000})</i.exec(html)?.[1];
  return { title: title && convert(title).trim(), text: convertInTime(html, page).trim() };
}

/** The parser's time grows with the square of the nesting, and no signal can interrupt it. A script's timeout can. */
function convertInTime(
  html: string,
  { url, timeLimitMs = TIME_LIMIT_MS }: { url?: string; timeLimitMs?: number },
): string {
  const work = () => convert(html, url);
  try {
    return html.length < SMALL_CHARS ? work() : runInNewContext("work()", { work }, { timeout: timeLimitMs });
  } catch (cause) {
    const fault =
      cause instanceof RangeError ? "Its tags nest too deeply" : `It takes over ${timeLimitMs / 1000} s to read`;
    throw new ThoughtloopError("unreadable-document", `${fault}. Save it as text.`, { cause });
  }
}

/** A short fragment without its tags and entities. */
export function inlineText(html: string): string {
  return convert(html);
}
