import { setImmediate } from "node:timers/promises";
import { parse as parseStream } from "csv-parse";
import { parse } from "csv-parse/sync";
import { type Part, placeOf } from "../document.ts";
import { type Row, withHeaders } from "./headers.ts";

/** In a tie the earlier wins, since commas are also common within cells. */
const SEPARATORS = ["\t", ";", ",", "|"];
const SAMPLE = { chars: 65_536, rows: 50 };
const CHUNK_BYTES = 65_536;
const LENIENT = { record_delimiter: "\n", relax_column_count: true, relax_quotes: true, ltrim: true };

/** Rows have the numbers that a spreadsheet would show. */
export async function readCsv(given: string, signal?: AbortSignal): Promise<Part[]> {
  // Excel takes such a first line as a directive, and does not show it.
  const [directive = "", declared] = /^"?sep=(.)"?[\r\n]+/i.exec(given) ?? [];
  const text = given.slice(directive.length).replace(/\r*\n|\r/g, "\n");
  const rows = await rowsOf(text, declared ?? separatorOf(text), signal);
  return withHeaders(rows).map(({ cells, number }) => ({ cells, place: placeOf({ row: number }) }));
}

/** The one that gives the most rows of one width, and of those the widest. */
function separatorOf(text: string): string {
  const tried = SEPARATORS.map((delimiter) => {
    const options = { ...LENIENT, delimiter, to: SAMPLE.rows, skip_records_with_error: true };
    const widths = parse(text.slice(0, SAMPLE.chars), options).map(({ length }) => length);
    const merits = widths.map((width) => (width > 1 ? widths.filter((each) => each === width).length - 1 / width : 0));
    return { delimiter, merit: Math.max(0, ...merits) };
  });
  const [best] = tried.sort((a, b) => b.merit - a.merit);
  return best?.merit ? best.delimiter : ",";
}

/** Relaxed reading leaves its opening quote in a cell that ran on to a later row's quote. */
const ranOn = (cell: string): boolean => /^"[^"\n]*\n[^"]*"[^"\s]/.test(cell) && cell.split('"').length % 2 === 0;

async function rowsOf(text: string, delimiter: string, signal: AbortSignal | undefined): Promise<Row[]> {
  const rows: Row[] = [];
  const keep = (record: string[]): null => {
    if (record.some(ranOn)) throw new Error();
    const cells = record.map((cell, column): [number, string] => [column, cell.trim()]);
    rows.push({ number: rows.length + 1, cells: new Map(cells.filter(([, cell]) => cell)) });
    return null;
  };
  const parser = parseStream({ ...LENIENT, delimiter, on_record: keep }).resume();
  const ended = new Promise<boolean>((resolve) =>
    parser.on("end", () => resolve(true)).on("error", () => resolve(false)),
  );
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length && !parser.destroyed; at += CHUNK_BYTES) {
    parser.write(bytes.subarray(at, at + CHUNK_BYTES));
    await setImmediate(undefined, { signal });
  }
  parser.end();
  if (await ended) return rows;
  throw new Error(`In row ${rows.length + 1}, a cell opens with a quote that does not close. Close it.`);
}
