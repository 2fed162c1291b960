// Any JSON as rows: each record of a list is one, and its cells are named by their paths, as in "address.city".
import { printParseErrorCode, visit } from "jsonc-parser";
import { clip } from "../../../core/json.ts";
import type { Part } from "../document.ts";

type Path = readonly (string | number)[];
type JsonRow = Part & { cells: string[] };

const STRING_OR_NOT_FINITE = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|(NaN|-?Infinity)/g;
const MAX_DEPTH = 100;
const MAX_KEY_CHARS = 100;

/** Numbers stay as they are written. Comments and trailing commas are allowed. */
export function readJson(given: string): Part[] {
  // Python writes these, which JSON does not have.
  const text = /NaN|Infinity/.test(given)
    ? given.replace(STRING_OR_NOT_FINITE, (token, bare) => (bare ? `"${bare}"` : token))
    : given;
  // Databases export one record on each line, and still call the file JSON.
  const isLines = /^\s*\{.*\}[ \t]*[\r\n]\s*\{/.test(text);
  const json = isLines ? `[${text.replace(/\}(?=[ \t]*[\r\n]\s*\{)/g, "},")}\n]` : text;
  const rows: JsonRow[] = [];
  /** The rows that are not finished, innermost last. What is within a list's record stays in its row. */
  const open: { row?: JsonRow; path: Path; depth: number; inList: boolean }[] = [{ path: [], depth: 0, inList: false }];
  let depth = 0;

  function begin(_offset: number, _length: number, _line: number, _column: number, pathOf: () => Path): void {
    if (++depth > MAX_DEPTH) throw new Error(`It is nested over ${MAX_DEPTH} deep, which is the limit.`);
    if (open.at(-1)?.inList) return;
    const path = pathOf();
    const inList = typeof path.at(-1) === "number";
    if (inList || path.length === 1) open.push({ path, depth, inList });
  }
  function end(): void {
    if (open.at(-1)?.depth === depth--) open.pop();
  }
  function add(
    value: unknown,
    offset: number,
    length: number,
    _line: number,
    _column: number,
    pathOf: () => Path,
  ): void {
    const current = open.at(-1);
    if (!current || value === null || value === "") return;
    if (!current.row) {
      current.row = rowAt(current.path);
      rows.push(current.row);
    }
    const within = pathOf().slice(current.path.length);
    const name = nameOf(typeof within.at(-1) === "number" ? within.slice(0, -1) : within);
    const written = typeof value === "string" ? value : json.slice(offset, offset + length);
    current.row.cells.push(name ? `${name}: ${written}` : written);
  }
  visit(
    json,
    {
      ...{ onObjectBegin: begin, onArrayBegin: begin, onObjectEnd: end, onArrayEnd: end, onLiteralValue: add },
      onError(code, _offset, _length, line, column) {
        const fault = printParseErrorCode(code).replace(/\B(?=[A-Z])/g, " ");
        throw new Error(`It is not JSON: ${fault.toLowerCase()}, at line ${line + 1}, column ${column + 1}. Fix it.`);
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return rows;
}

/** Its source has a JSON Pointer. */
function rowAt(path: Path): JsonRow {
  if (path.length === 0) return { cells: [] };
  const steps = path.map((step) => clip(`${step}`, MAX_KEY_CHARS).replaceAll("~", "~0").replaceAll("/", "~1"));
  const fragment = steps.map((step) => `/${encodeURIComponent(Buffer.from(step).toString())}`).join("");
  const section = path.filter((step) => typeof step === "string").join(" ");
  const label = path.length === 1 && typeof path[0] === "number" ? `record ${path[0] + 1}` : nameOf(path);
  return { cells: [], place: { label, fragment }, section };
}

function nameOf(path: Path): string {
  const steps = path.map((step, at) => (typeof step === "number" ? `[${step}]` : `${at > 0 ? "." : ""}${step}`));
  return clip(steps.join(""), MAX_KEY_CHARS);
}
