import { type Part, placeOf } from "../document.ts";
import { type Row, withHeaders } from "../tables/headers.ts";
import { type Archive, targetOf, unreadable } from "./archive.ts";
import { formatsIn, stringOf, textOfCell, type Workbook } from "./excel-values.ts";
import { descendants } from "./xml.ts";

/** Each row of each sheet, with the values that the spreadsheet shows. */
export async function readExcel(archive: Archive, main: string): Promise<Part[]> {
  if (main.endsWith(".bin")) throw unreadable("It is a binary workbook, despite its name. Save it as .xlsx.");
  const related = await archive.relationships(main);
  const listed = await archive.all(main, "workbookPr", "sheet");
  const workbook: Workbook = {
    strings: [],
    formats: formatsIn(await archive.all(targetOf(related, "styles"), "numFmts", "cellXfs")),
    from1904: listed.some(({ attributes }) => /^(1|true)$/.test(attributes.date1904 ?? "")),
  };
  const strings = targetOf(related, "sharedStrings");
  if (strings && archive.has(strings)) {
    for await (const item of archive.elements(strings, "si")) workbook.strings.push(stringOf(item));
  }

  const parts: Part[] = [];
  const sheets = new Map(related.filter(({ type }) => type === "worksheet").map(({ id, target }) => [id, target]));
  for (const { attributes } of listed) {
    const { ref = "", name: sheet = "", state = "visible" } = attributes;
    const part = sheets.get(ref);
    if (!part) continue;
    const rows = await rowsOf(archive, part, workbook);
    for (const { cells, number } of withHeaders(rows)) {
      const place = placeOf({ sheet, row: number });
      if (state !== "visible") place.label = `hidden ${place.label}`;
      parts.push({ cells, place, section: sheet });
    }
    const comments = targetOf(await archive.relationships(part), "comments");
    for (const comment of await archive.all(comments, "comment")) {
      const text = `[comment] ${stringOf(descendants(comment, "text")[0])}`;
      parts.push({ text, place: placeOf({ sheet, cell: comment.attributes.ref ?? "" }), section: sheet });
    }
  }
  return parts;
}

async function rowsOf(archive: Archive, part: string, workbook: Workbook): Promise<Row[]> {
  const rows = new Map<number, Row>();
  let number = 0;
  for await (const { name, attributes, children } of archive.elements(part, "row", "mergeCell")) {
    if (name === "mergeCell") {
      fillDown(rows, attributes.ref ?? "", archive);
      continue;
    }
    number = Number(attributes.r) || number + 1;
    const cells: Row["cells"] = new Map();
    let column = -1;
    for (const cell of children.filter((each) => each.name === "c")) {
      column = addressOf(cell.attributes.r)?.column ?? column + 1;
      const text = textOfCell(cell, workbook).trim();
      archive.spend(text.length);
      if (text) cells.set(column, text);
    }
    if (cells.size > 0) rows.set(number, { number, cells });
  }
  return [...rows.values()];
}

/** A cell that is merged over several rows belongs to each. */
function fillDown(rows: Map<number, Row>, range: string, archive: Archive): void {
  const [from, to] = range.split(":").map(addressOf);
  const text = from && rows.get(from.row)?.cells.get(from.column);
  if (!text || !to) return;
  for (let number = from.row + 1; number <= to.row && rows.has(number); number++) {
    archive.spend(text.length);
    rows.get(number)?.cells.set(from.column, text);
  }
}

/** From "B7". Columns count from 0. */
function addressOf(reference = ""): { column: number; row: number } | undefined {
  const [, letters, row] = /^([A-Z]{1,3})(\d+)$/.exec(reference.toUpperCase()) ?? [];
  if (!letters) return undefined;
  return {
    column: [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1,
    row: Number(row),
  };
}
