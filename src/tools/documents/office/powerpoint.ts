import { type Part, placeOf } from "../document.ts";
import { type Row, withHeaders } from "../tables/headers.ts";
import { type Archive, type Relationship, targetOf } from "./archive.ts";
import { child, descendants, type Element } from "./xml.ts";

/** Placeholders that say the same on every slide, or only its number. */
const MARGINS = /^(sldNum|dt|ftr|hdr)$/;

/** Each slide in the order of the show: its title, text, diagrams and the speaker's notes, then its tables and charts. */
export async function readPowerPoint(archive: Archive, main: string): Promise<Part[]> {
  const targets = new Map((await archive.relationships(main)).map(({ id, target }) => [id, target]));
  const [list] = await archive.all(main, "sldIdLst");
  const parts: Part[][] = [];
  for (const [at, { attributes }] of descendants(list, "sldId").entries()) {
    const part = targets.get(attributes.ref ?? "");
    if (!part || !archive.has(part)) throw new Error(`slide ${at + 1} is missing`);
    parts.push(await readSlide(archive, part, at + 1));
  }
  return parts.flat();
}

async function readSlide(archive: Archive, part: string, slide: number): Promise<Part[]> {
  const related = await archive.relationships(part);
  const [root] = await archive.all(part, "sld");
  const shapes = shapesOf(root);
  const titles = shapes.filter((shape) => /title/i.test(placeholderOf(shape)));
  const diagrams = await partsOfType(archive, related, "diagramData", "ptLst");
  const [notesPage] = await archive.all(targetOf(related, "notesSlide"), "notes");
  const notes = shapesOf(notesPage).map(textOf).join("\n\n").trim();
  const texts = [...new Set([...titles, ...shapes, ...diagrams])].map(textOf);

  const charts = await partsOfType(archive, related, "chart", "chart");
  texts.push(...charts.map(textOf), notes && `[notes] ${notes}`);
  const tables = [...descendants(root, "tbl").map((table) => rowsOfTable(table, archive)), ...charts.map(rowsOfChart)];
  const parts: Part[] = [
    { text: texts.join("\n\n"), place: placeOf({ slide }) },
    ...tables.flatMap(withHeaders).map(({ cells, number }) => ({ cells, place: placeOf({ slide, row: number }) })),
  ];
  for (const each of parts) {
    each.section = titles.map(textOf).join(" ");
    if (each.place && /^(0|false)$/.test(root?.attributes.show ?? "")) each.place.label = `hidden ${each.place.label}`;
  }
  return parts;
}

async function partsOfType(
  archive: Archive,
  related: Relationship[],
  wanted: string,
  name: string,
): Promise<Element[]> {
  const found: Element[] = [];
  for (const { type, target } of related) if (type === wanted) found.push(...(await archive.all(target, name)));
  return found;
}

const placeholderOf = (shape: Element): string => child(shape, "nvSpPr", "nvPr", "ph")?.attributes.type ?? "";

const shapesOf = (page: Element | undefined): Element[] =>
  descendants(page, "sp").filter((shape) => !MARGINS.test(placeholderOf(shape)));

function textOf(shape: Element): string {
  const lineOf = (paragraph: Element) =>
    descendants(paragraph, "t", "br").map(({ name, text }) => (name === "br" ? "\n" : text));
  return descendants(shape, "p")
    .map((paragraph) => lineOf(paragraph).join(""))
    .join("\n\n")
    .trim();
}

function rowsOfTable(table: Element, archive: Archive): Row[] {
  const rows: Row[] = [];
  for (const row of descendants(table, "tr")) {
    const cells: Row["cells"] = new Map();
    for (const [column, cell] of descendants(row, "tc").entries()) {
      const text = /^(1|true)$/.test(cell.attributes.vMerge ?? "") ? rows.at(-1)?.cells.get(column) : textOf(cell);
      archive.spend(text?.length ?? 0);
      if (text) cells.set(column, text);
    }
    rows.push({ number: rows.length + 1, cells });
  }
  return rows;
}

/** The values that a chart keeps with it: a column for each series, and a row for each category. */
function rowsOfChart(chart: Element): Row[] {
  const header: Row = { number: 1, cells: new Map([[0, "Category"]]) };
  const rows = new Map<number, Row>();
  const fill = (column: number, values: Element | undefined): void => {
    for (const point of descendants(descendants(values, "lvl")[0] ?? values, "pt")) {
      const number = Number(point.attributes.idx) + 2;
      const row = rows.get(number) ?? { number, cells: new Map() };
      rows.set(number, row);
      row.cells.set(column, child(point, "v")?.text ?? "");
    }
  };
  for (const [at, series] of descendants(chart, "ser").entries()) {
    header.cells.set(at + 1, descendants(child(series, "tx"), "v")[0]?.text || `Series ${at + 1}`);
    fill(0, child(series, "cat"));
    fill(at + 1, child(series, "val"));
  }
  return rows.size > 0 ? [header, ...rows.values()] : [];
}
