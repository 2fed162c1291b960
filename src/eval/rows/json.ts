// A list of objects, an object that holds such a list, or objects one after another, as in JSONL.
import { parse, printParseErrorCode, visit } from "jsonc-parser";
import { isObject, type JsonObject } from "../../core/json.ts";
import { losesDigits } from "../../text/digits.ts";
import { badTasks, COLUMNS, columnName, lineOf, type Row } from "./row.ts";

const LENIENT = { allowTrailingComma: true };

export function jsonRows(text: string, path: string): Row[] {
  const lines = text.split("\n").map((json, index) => ({ json: json.trim(), line: index + 1 }));
  const filled = lines.filter(({ json }) => json && !/^(\/\/|#)/.test(json));
  const [first, second] = filled;
  if (!first) return [];
  // A first line that is cut short is still JSONL, if another object follows it.
  const isJsonl = /^\{.*[^{[]$/s.test(first.json) && (first.json.endsWith("}") || second?.json.startsWith("{"));
  if (!isJsonl) return rowsIn(text, path, 1);
  return filled.flatMap(({ json, line }) => rowsIn(json.replace(/,$/, ""), path, line));
}

function rowsIn(json: string, path: string, firstLine: number): Row[] {
  const starts = new Map<string, number>();
  const begin = (line: number, at: (string | number)[]): void => {
    if (at.length <= 2) starts.set(at.join("/"), firstLine + line);
  };
  let exact = "";
  let copied = 0;
  visit(
    json,
    {
      onObjectBegin: (_offset, _length, line, _column, at) => begin(line, at()),
      // A rounded id would name another record, so a long whole number is read as text.
      onLiteralValue(_value, offset, length) {
        const written = json.slice(offset, offset + length);
        if (!/^-?\d+$/.test(written) || !losesDigits(written)) return;
        exact += `${json.slice(copied, offset)}"${written}"`;
        copied = offset + length;
      },
      onError(code, _offset, _length, line, column) {
        const fault = printParseErrorCode(code)
          .replace(/\B(?=[A-Z])/g, " ")
          .toLowerCase();
        throw badTasks(
          lineOf(path, firstLine + line),
          `It is not JSON: ${fault}, at column ${column + 1}. Write one list of objects, or one whole object on each line.`,
        );
      },
    },
    LENIENT,
  );
  const whole: unknown = parse(exact + json.slice(copied), [], LENIENT);
  const key = isObject(whole) ? listKey(whole) : undefined;
  const list = isObject(whole) && key !== undefined ? whole[key] : whole;
  const entries = Array.isArray(list)
    ? list.map((item, index) => ({ item, at: key === undefined ? `${index}` : `${key}/${index}` }))
    : [{ item: whole, at: "" }];
  return entries.map(({ item, at }, index) => {
    const place = lineOf(path, starts.get(at) ?? firstLine);
    if (isObject(item)) return { fields: item as JsonObject, place };
    throw badTasks(place, `Entry ${index + 1} is not an object. Write it as {"question": …, "answer": …}.`);
  });
}

/** The field that holds the tasks, if the object is a wrapper and not a task itself. */
function listKey(object: Record<string, unknown>): string | undefined {
  const names: readonly string[] = COLUMNS.task;
  const entries = Object.entries(object);
  const isTask = (value: unknown): boolean =>
    isObject(value) &&
    Object.entries(value).some(
      ([key, field]) => names.includes(columnName(key)) && [field].flat().some((each) => typeof each === "string"),
    );
  return isTask(object) ? undefined : entries.find(([, value]) => Array.isArray(value) && value.some(isTask))?.[0];
}
