import { readFileSync, statSync } from "node:fs";
import { basename, extname } from "node:path";
import { clip, isObject } from "../../core/json.ts";
import { decodeText } from "../../text/decode.ts";
import { parseExactJson } from "../../text/digits.ts";
import { type Document, oneLine, placeOf } from "./document.ts";
import { type Kind, kindOf } from "./files.ts";

const MAX_MB = 100;
/** Most of a large Office file is pictures and films, which are not unpacked. */
const MAX_MB_BY_KIND: Partial<Record<Kind, number>> = { html: 10, json: 20, csv: 50, office: 500 };
const MAX_TITLE_CHARS = 150;
const TITLE_FIELDS = ["title", "name", "id", "_id"];
const TEXT_FIELDS = ["sentences", "text", "content", "contents", "body", "page_content"];

/** An error gives the cause and the fix, but not the path. A JSONL file's good lines are yielded before any error. */
export async function* readDocuments(path: string, signal?: AbortSignal): AsyncGenerator<Document> {
  const kind = kindOf(path) ?? "text";
  if (kind === "unread")
    throw new Error(`${extname(path)} files are not read. Export it as .docx, .xlsx, .pptx or PDF.`);
  const limit = MAX_MB_BY_KIND[kind] ?? MAX_MB;
  if (statSync(path).size > limit * 2 ** 20) throw new Error(`It is over the limit of ${limit} MB. Split it.`);
  const named = (title: string | undefined, parts: Document["parts"]): Document => ({
    url: path,
    title: titleOf(title) || titleOf(basename(path, extname(path))),
    parts,
  });
  if (kind === "pdf") {
    const pages = await (await import("../text/pdf.ts")).readPdf(readFileSync(path), signal);
    yield named(
      undefined,
      pages.map((text, at) => ({ text, place: placeOf({ page: at + 1 }) })),
    );
  } else if (kind === "office") {
    yield named(undefined, await (await import("./office/index.ts")).readOffice(readFileSync(path), signal));
  } else if (kind === "csv") {
    yield named(undefined, await (await import("./tables/csv.ts")).readCsv(decodeText(readFileSync(path)), signal));
  } else if (kind === "json") {
    yield named(undefined, (await import("./tables/json.ts")).readJson(decodeText(readFileSync(path))));
  } else if (kind === "html") {
    const { encodingOf, readHtml } = await import("../text/html.ts");
    const bytes = readFileSync(path);
    const { title, text } = readHtml(decodeText(bytes, encodingOf(bytes)));
    // No line of it was broken by a margin, so none may be joined to the next.
    yield named(title, [{ text: text.replaceAll("\n", "\n\n") }]);
  } else {
    const text = decodeText(readFileSync(path));
    if (kind === "jsonl") return yield* readRecords(path, text);
    const { title, body } = kind === "markdown" ? splitMarkdown(text) : { title: undefined, body: text };
    yield named(title, [{ text: body }]);
  }
}

const titleOf = (text = ""): string => clip(oneLine(text), MAX_TITLE_CHARS);

/** The title is the front matter's, or else a heading on the first line. Other front matter stays, to be searched. */
function splitMarkdown(markdown: string): { title?: string; body: string } {
  const text = markdown.replace(/\r\n?/g, "\n").trimStart();
  const [matter = "", fields = ""] = /^---[ \t]*\n(.{0,5000}?)\n---[ \t]*\n/s.exec(text) ?? [];
  const [field = "", declared] = /^title:(.+)/m.exec(fields) ?? [];
  const rest = text.slice(matter.length).trimStart();
  const [line = "", marked, underlined] = /^#[ \t](.+)|^(.+)\n={3,}/.exec(rest) ?? [];
  const heading = (marked ?? underlined)?.trim();
  const title = declared?.trim().replace(/^(["'])(.*)\1$/, "$2") ?? heading;
  const below = heading === title && titleOf(heading) === heading ? rest.slice(line.length) : rest;
  return { title, body: `${below.trim() ? below : rest}\n\n${fields.replace(field, "")}` };
}

function* readRecords(path: string, text: string): Generator<Document> {
  const faults: string[] = [];
  let line = 0;
  for (const [, json = ""] of text.matchAll(/([^\r\n]*)(?:\r*\n|\r|$)/g)) {
    line++;
    if (!json.trim()) continue;
    const record = readRecord(json.trim());
    if (typeof record === "string") faults.push(`Line ${line} ${record}`);
    else
      yield {
        url: `${path}#L${line}`,
        title: record.title || `${basename(path)}:${line}`,
        parts: [{ text: record.text }],
      };
  }
  if (faults.length === 0) return;
  const more = faults.length > 1 ? `, with ${faults.length - 1} more` : "";
  throw new Error(`${faults[0]} and was left out${more}. Write one {"title": …, "text": …} on each line.`);
}

/** A string says what is wrong. */
function readRecord(json: string): { title: string; text: string } | string {
  let record: unknown;
  try {
    record = parseExactJson(json);
  } catch {
    return "is not JSON";
  }
  if (!isObject(record)) return "is not an object";
  const fields = new Map(Object.entries(record).map(([name, value]) => [name.trim().toLowerCase(), value]));
  const text = TEXT_FIELDS.map((name) => [fields.get(name)].flat()).find((parts) =>
    parts.every((part) => typeof part === "string"),
  );
  const title = TITLE_FIELDS.map((name) => fields.get(name)).find((value) => /string|number/.test(typeof value));
  return text ? { title: titleOf(String(title ?? "")), text: text.join(" ") } : "has no text";
}
