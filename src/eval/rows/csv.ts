// CSV as spreadsheets save it: any common separator, titles above the header, empty rows and columns.
import { parse } from "csv-parse/sync";
import { hasCode } from "../../core/errors.ts";
import { badTasks, COLUMNS, columnName, lineOf, type Row } from "./row.ts";

const SEPARATORS = [",", ";", "\t", "|"];
const HEADER_WITHIN_LINES = 50;

interface Header {
  index: number;
  delimiter: string;
  names: string[];
  rank: number;
}

export function csvRows(text: string, path: string): Row[] {
  const lines = text.split("\n");
  if (!text.trim()) return [];
  const header = findHeader(lines);
  if (!header) {
    throw badTasks(
      lineOf(path, 1),
      'No header has a "question" or "task" column. Use JSON, JSONL, or CSV that starts with the row: question,answer',
    );
  }
  const { index, delimiter, names } = header;
  const twice = names.find((name, at) => name && names.indexOf(name) < at);
  if (twice) throw badTasks(lineOf(path, index + 1), `Two columns are named "${twice}". Rename one.`);

  const records = recordsOf(lines.slice(index + 1).join("\n"), delimiter, (line) => lineOf(path, index + 1 + line));
  return records.flatMap(({ cells, place }) => {
    const isHeaderAgain = names.every((name, at) => columnName(name) === columnName(cells[at] ?? ""));
    if (isHeaderAgain || cells.every((cell) => !cell.trim())) return [];
    if (cells.slice(names.findLastIndex(Boolean) + 1).some((cell) => cell.trim())) {
      throw badTasks(place, `It has more cells than the header. Put quotes around text that holds "${delimiter}".`);
    }
    return [
      { fields: Object.fromEntries(names.flatMap((name, at) => (name ? [[name, cells[at] ?? ""]] : []))), place },
    ];
  });
}

/** A title may be a column's name too, so the header is the first line that names the most of what we look for. */
function findHeader(lines: readonly string[]): Header | undefined {
  const candidates = lines.slice(0, HEADER_WITHIN_LINES).flatMap((line, index) =>
    SEPARATORS.flatMap((delimiter) => {
      const names = cellsOf(line, delimiter);
      const has = (wanted: readonly string[]): boolean => names.some((name) => wanted.includes(columnName(name)));
      const rank = (has(COLUMNS.answer) ? 2 : 0) + (names.filter(Boolean).length > 1 ? 1 : 0);
      return has(COLUMNS.task) ? [{ index, delimiter, names, rank }] : [];
    }),
  );
  return candidates.sort((a, b) => b.rank - a.rank)[0];
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line, { delimiter, trim: true, relax_quotes: true })[0]?.map((cell) => cell.trim()) ?? [];
  } catch {
    return [];
  }
}

/** A quote within a bare cell, as in 5" pipe, is text. One that is never closed would swallow rows, and is a fault. */
function recordsOf(
  text: string,
  delimiter: string,
  placeOf: (line: number) => string,
  relaxed = false,
): { cells: string[]; place: string }[] {
  const records: { cells: string[]; place: string }[] = [];
  let line = 1;
  const keep = (cells: string[]): null => {
    const breaks = cells.join("").split("\n").length - 1;
    // Relaxed reading leaves the opening quote in a cell that it could not close properly.
    if (relaxed && cells.some((cell) => cell.startsWith('"') && cell.includes("\n"))) throw new Error();
    records.push({ cells, place: placeOf(line) });
    line += 1 + breaks;
    return null;
  };
  try {
    const options = { delimiter, record_delimiter: "\n", trim: true, relax_column_count: true, relax_quotes: relaxed };
    parse(text, { ...options, on_record: keep });
    return records;
  } catch (error) {
    if (!relaxed && !hasCode(error, "CSV_QUOTE_NOT_CLOSED")) return recordsOf(text, delimiter, placeOf, true);
    throw badTasks(
      placeOf(line),
      'A cell opens with a quote that does not close it. Close it, and write "" for a quote within.',
    );
  }
}
