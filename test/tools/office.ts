// Small Office files, with only the parts that a reader needs.
import { strToU8, zipSync } from "fflate";

const relationships = (...list: [type: string, target: string][]) =>
  `<Relationships>${list.map(([type, target], at) => `<Relationship Id="r${at + 1}" Type="http://example.com/${type}" Target="${target}"/>`).join("")}</Relationships>`;

export const zipOf = (parts: Record<string, string>, level: 0 | 1 = 1): Buffer =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, strToU8(xml)])), { level }));

export const paragraph = (text: string, settings = "") =>
  `<w:p><w:pPr>${settings}</w:pPr><w:r><w:t>${text}</w:t></w:r></w:p>`;

export function docxOf(body: string, more: Record<string, string> = {}, level: 0 | 1 = 1): Buffer {
  const parts = {
    "_rels/.rels": relationships(["officeDocument", "word/document.xml"]),
    "word/document.xml": `<w:document><w:body>${body}</w:body></w:document>`,
    "word/_rels/document.xml.rels": relationships(...Object.keys(more).map((type) => [type, `${type}.xml`])),
    ...Object.fromEntries(Object.entries(more).map(([type, xml]) => [`word/${type}.xml`, xml])),
  };
  return zipOf(parts, level);
}

/** A cell is text, a number, `[number, format]`, XML, or nothing. */
export function xlsxOf(sheets: Record<string, unknown[][]>, { merged = "", settings = "" } = {}): Buffer {
  const [strings, formats] = [[], []];
  const indexIn = (list, item) => (list.includes(item) ? list.indexOf(item) : list.push(item) - 1);
  const cell = (value, r) => {
    if (value === undefined) return "";
    if (Array.isArray(value)) return `<c r="${r}" s="${indexIn(formats, value[1]) + 1}"><v>${value[0]}</v></c>`;
    if (typeof value === "number") return `<c r="${r}"><v>${value}</v></c>`;
    return value.startsWith("<") ? value : `<c r="${r}" t="s"><v>${indexIn(strings, value)}</v></c>`;
  };
  const row = (cells, at) =>
    `<row r="${at + 1}">${cells.map((value, column) => cell(value, `${"ABCDEFGH"[column]}${at + 1}`)).join("")}</row>`;
  const parts = Object.values(sheets).map((rows, at) => [
    `xl/${at}.xml`,
    `<worksheet><sheetData>${rows.map(row).join("")}</sheetData>${merged && `<mergeCell ref="${merged}"/>`}</worksheet>`,
  ]);
  const listed = Object.keys(sheets).map((name, at) => `<sheet name="${name}" r:id="r${at + 3}"/>`);
  return zipOf({
    "_rels/.rels": relationships(["officeDocument", "xl/workbook.xml"]),
    "xl/workbook.xml": `<workbook><workbookPr ${settings}/><sheets>${listed.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relationships(
      ["sharedStrings", "strings.xml"],
      ["styles", "styles.xml"],
      ...parts.map(([name]) => ["worksheet", `/${name}`]),
    ),
    "xl/strings.xml": `<sst>${strings.map((text) => `<si><t>${text}</t><rPh><t>aid</t></rPh></si>`).join("")}</sst>`,
    "xl/styles.xml": `<styleSheet><numFmts>${formats.map((code, at) => `<numFmt numFmtId="${200 + at}" formatCode="${code}"/>`).join("")}</numFmts><cellXfs><xf/>${formats.map((_, at) => `<xf numFmtId="${200 + at}"/>`).join("")}</cellXfs></styleSheet>`,
    ...Object.fromEntries(parts),
  });
}

export const shape = (text: string, type = "body") =>
  `<p:sp><p:nvSpPr><p:nvPr><p:ph type="${type}"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></p:txBody></p:sp>`;

/** The files are numbered against the order of the show, as after slides were moved. */
export function pptxOf(...slides: { shapes: string; notes?: string }[]): Buffer {
  const files = slides.map((_, at) => `slide${slides.length - at}.xml`);
  const parts = slides.flatMap(({ shapes, notes = "" }, at) => [
    [`ppt/${files[at]}`, `<p:sld>${shapes}</p:sld>`],
    [`ppt/_rels/${files[at]}.rels`, relationships(["notesSlide", `notes${at}.xml`])],
    [`ppt/notes${at}.xml`, `<p:notes>${shape(notes)}${shape("99", "sldNum")}</p:notes>`],
  ]);
  return zipOf({
    "_rels/.rels": relationships(["officeDocument", "ppt/show.xml"]),
    "ppt/show.xml": `<p:presentation><p:sldIdLst>${files.map((_, at) => `<p:sldId id="${at}" r:id="r${at + 1}"/>`).join("")}</p:sldIdLst></p:presentation>`,
    "ppt/_rels/show.xml.rels": relationships(...files.map((file) => ["slide", file])),
    ...Object.fromEntries(parts),
  });
}
