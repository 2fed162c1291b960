import { type Part, placeOf } from "../document.ts";
import { type Row, withHeaders } from "../tables/headers.ts";
import { type Archive, type Relationship, targetOf } from "./archive.ts";
import { listMarkers } from "./word-lists.ts";
import { child, descendants, type Element, setting, UNSHOWN } from "./xml.ts";

interface Definitions {
  styles: Map<string | undefined, Element>;
  nextMarker(list: string, level: number): string;
  links: Map<string | undefined, string>;
}

const CHARACTERS = new Map(Object.entries({ tab: " ", ptab: " ", br: "\n", cr: "\n", noBreakHyphen: "-" }));
/** Also formatting, and ruby text (the pronunciation printed above a word). */
const NO_TEXT = new Set([...UNSHOWN, "pPr", "rPr", "rt"]);
const NOTES = ["footnote", "endnote", "comment"];
const MAX_COLUMNS = 64;
const MAX_STYLE_CHAIN = 10;

/** As it reads with its tracked changes accepted: the body, then notes and comments, then headers and footers. */
export async function readWord(archive: Archive, main: string): Promise<Part[]> {
  const related = await archive.relationships(main);
  const styles = await archive.all(targetOf(related, "styles"), "style");
  const definitions: Definitions = {
    styles: new Map(styles.map((style) => [style.attributes.styleId, style])),
    nextMarker: listMarkers(await archive.all(targetOf(related, "numbering"), "abstractNum", "num")),
    links: linksIn(related),
  };
  const parts: Part[] = [];
  const write = (text: string, section: string | undefined): void => {
    const last = parts.at(-1);
    if (last && "text" in last && last.section === section) last.text += `\n\n${text}`;
    else parts.push({ text, section });
  };
  let [section, table]: [string | undefined, number] = [undefined, 0];
  for await (const block of archive.elements(main, "p", "tbl")) {
    if (block.name === "p") {
      const { text, isHeading } = paragraphOf(block, definitions);
      archive.spend(text.length);
      if (isHeading && text) section = text;
      if (text) write(isHeading ? `# ${text}` : text, section);
      continue;
    }
    table++;
    for (const { number, cells } of withHeaders(rowsOf(block, definitions, archive))) {
      parts.push({ cells, section, place: placeOf({ table, row: number }) });
    }
  }
  for (const text of await notesAndHeadersOf(archive, related, definitions)) write(text, undefined);
  return parts;
}

const linksIn = (related: readonly Relationship[]): Definitions["links"] =>
  new Map(related.filter(({ type }) => type === "hyperlink").map(({ id, target }) => [id, target]));

async function notesAndHeadersOf(archive: Archive, related: Relationship[], shared: Definitions): Promise<Set<string>> {
  const texts = new Set<string>();
  for (const kind of [...NOTES.map((note) => `${note}s`), "header", "footer"]) {
    for (const { target } of related.filter(({ type }) => type === kind)) {
      const definitions = { ...shared, links: linksIn(await archive.relationships(target)) };
      for (const element of await archive.all(target, ...NOTES, "hdr", "ftr")) {
        const text = textOfBlocks(element, definitions);
        const { ref, author } = element.attributes;
        if (text) texts.add(`[${ref ? `${element.name} ${ref}` : kind}${author ? `, by ${author}` : ""}] ${text}`);
      }
    }
  }
  return texts;
}

/** A cell that is merged with the one above says the same. */
function rowsOf(table: Element, definitions: Definitions, archive: Archive): Row[] {
  const columns = (count: string | undefined) => Math.min(Number(count) || 0, MAX_COLUMNS);
  const rows: Row[] = [];
  for (const row of descendants(table, "tr").filter((each) => !child(each, "trPr", "del"))) {
    const cells: Row["cells"] = new Map();
    let column = columns(setting(row, "trPr", "gridBefore"));
    for (const cell of descendants(row, "tc")) {
      const merge = child(cell, "tcPr", "vMerge");
      const above = merge && merge.attributes.val !== "restart" ? rows.at(-1)?.cells.get(column) : undefined;
      const text = above ?? textOfBlocks(cell, definitions);
      archive.spend(text.length);
      if (text) cells.set(column, text);
      column += columns(setting(cell, "tcPr", "gridSpan")) || 1;
    }
    rows.push({ number: rows.length + 1, cells });
  }
  return rows;
}

function textOfBlocks(element: Element, definitions: Definitions): string {
  const textOfRow = (row: Element) => descendants(row, "tc").map((cell) => textOfBlocks(cell, definitions));
  return descendants(element, "p", "tr")
    .map((block) => (block.name === "p" ? paragraphOf(block, definitions).text : textOfRow(block).join(" | ")))
    .join("\n")
    .trim();
}

function paragraphOf(paragraph: Element, definitions: Definitions): { text: string; isHeading: boolean } {
  const styled = [paragraph];
  let style = definitions.styles.get(setting(paragraph, "pPr", "pStyle") ?? "");
  for (; style && styled.length < MAX_STYLE_CHAIN; style = definitions.styles.get(setting(style, "basedOn") ?? "")) {
    styled.push(style);
  }
  const inherited = (...path: string[]) => styled.map((each) => setting(each, "pPr", ...path)).find(Boolean);
  const list = child(paragraph, "pPr", "rPr", "del") ? undefined : inherited("numPr", "numId");
  const marker = list ? definitions.nextMarker(list, Number(inherited("numPr", "ilvl") ?? 0)) : "";
  const text = textIn(paragraph, definitions).trim();
  // A style's id is translated with Word, and its name is not.
  const isHeading = styled.some((each) => /^(heading \d|title)$/i.test(setting(each, "name") ?? ""));
  return { text: text && marker + text, isHeading };
}

function textIn(element: Element, definitions: Definitions): string {
  const { name, attributes, children } = element;
  if (name === "t") return element.text;
  if (name === "txbxContent") return `\n${textOfBlocks(element, definitions)}\n`;
  if (name.endsWith("Reference") && attributes.ref) return ` [${name.replace("Reference", "")} ${attributes.ref}]`;
  if (name === "checkBox") return isOn(child(element, "checked") ?? child(element, "default")) ? "☒" : "☐";
  if (NO_TEXT.has(name) || isOn(child(element, "rPr", "vanish"))) return "";
  const text = CHARACTERS.get(name) ?? children.map((each) => textIn(each, definitions)).join("");
  const address = name === "hyperlink" ? definitions.links.get(attributes.ref) : undefined;
  return address && !address.includes(text.trim()) ? `${text} (${address})` : text;
}

const isOn = (flag: Element | undefined): boolean =>
  flag !== undefined && !/^(0|false|off)$/.test(flag.attributes.val ?? "");
