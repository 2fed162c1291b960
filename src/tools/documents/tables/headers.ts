// A row that is found alone must still say what its values are, so each cell is given its column's header.
import { clip } from "../../../core/json.ts";

export interface Row {
  /** As a spreadsheet counts, from 1. */
  number: number;
  /** Those that are not empty, by column. */
  cells: Map<number, string>;
}

const HEADER_WITHIN_ROWS = 30;
const MAX_HEADER_CHARS = 100;
const AMOUNT = /^[-+(\p{Sc}\s]{0,4}\d[\d\s.,'’]{0,30}[%)\p{Sc}\s]{0,3}$/u;
/** Years and dates head many columns. */
const DATE = /^(?:(?:19|20)\d\d|\d\d?\.\d\d?\.\d{4})$/;
const TIME = /^\d\d?:\d\d:\d\d$/;

const isAmount = (text: string): boolean => (AMOUNT.test(text) && !DATE.test(text)) || TIME.test(text);
const hasAmount = ({ cells }: Row): boolean => [...cells.values()].some(isAmount);
const inOrder = ({ cells }: Row): [number, string][] => [...cells].sort(([a], [b]) => a - b);

/** Every row that has text. Titles, the header itself, and the rows of a table without one keep their bare cells. */
export function withHeaders(table: readonly Row[]): { number: number; cells: string[] }[] {
  const rows = table.filter(({ cells }) => cells.size > 0);
  const first = headerIndex(rows);
  let headers = new Map<number, string>();
  let headerRow: Row | undefined;
  return rows.map((row, at) => {
    const isHeader = at === first || (at > first && (startsTable(rows, at) || repeats(row, headerRow)));
    if (isHeader && !repeats(row, headerRow)) [headers, headerRow] = [headersOf(row, rows[at - 1]), row];
    const labelled = ([column, text]: [number, string]) =>
      headers.has(column) && !isHeader ? `${headers.get(column)}: ${text}` : text;
    return { number: row.number, cells: inOrder(row).map(labelled) };
  });
}

/** The first row that is as wide as those further down, since a title is narrower. -1 if that row holds values. */
function headerIndex(rows: readonly Row[]): number {
  const top = rows.slice(0, HEADER_WITHIN_ROWS);
  const widths = top
    .slice(Math.floor(top.length / 2))
    .map(({ cells }) => cells.size)
    .filter((width) => width > 1);
  const usual = widths.sort((a, b) => a - b)[Math.floor(widths.length / 2)] ?? 2;
  const left = (row: Row | undefined) => (row && inOrder(row)[0]?.[0]) ?? 0;
  // The corner above a column of names is often empty.
  const widthAt = (row: Row, at: number) => row.cells.size + (left(row) > left(top[at + 1]) ? 1 : 0);
  const at = top.findIndex((row, index) => widthAt(row, index) >= usual);
  const row = top[at];
  // In a form, each row is a label and its value.
  return !row || hasAmount(row) || (row.cells.size === 2 && /[:：]$/.test(inOrder(row)[0]?.[1] ?? "")) ? -1 : at;
}

/** Another table on the same sheet: after an empty row and perhaps a title, words with numbers under them. */
function startsTable(rows: readonly Row[], at: number): boolean {
  const [row, above, below] = [rows[at], rows[at - 1], rows[at + 1]];
  if (!row || !above || !below || row.cells.size < 2) return false;
  const followsGap = (index: number) => (rows[index]?.number ?? 0) - (rows[index - 1]?.number ?? 0) > 1;
  if (!(followsGap(at) || (above.cells.size === 1 && followsGap(at - 1))) || hasAmount(row)) return false;
  return [...below.cells].some(([column, text]) => isAmount(text) && /\p{L}{2}/u.test(row.cells.get(column) ?? ""));
}

const repeats = ({ cells }: Row, header: Row | undefined): boolean =>
  cells.size === header?.cells.size && [...cells].every(([column, text]) => header.cells.get(column) === text);

/** Where two columns have one name, the row above tells them apart: "2023 Units", "2024 Units". */
function headersOf(row: Row, above: Row | undefined): Map<number, string> {
  const isGrouped = new Set(row.cells.values()).size < row.cells.size && (above?.cells.size ?? 0) > 1;
  let group = "";
  return new Map(
    inOrder(row).map(([column, name]) => {
      if (isGrouped) group = above?.cells.get(column) ?? group;
      const whole = group && group !== name ? `${group} ${name}` : name;
      return [column, clip(whole, MAX_HEADER_CHARS).replace(/\s*[:：]$/, "")];
    }),
  );
}
