// A cell stores a date, a percentage and a postcode alike as a number. Only its format tells them apart.
import { format, getFormatDateInfo, getFormatFromId, isDateFormat, isValidFormat } from "numfmt";
import { losesDigits } from "../../../text/digits.ts";
import { child, type Element } from "./xml.ts";

export interface Workbook {
  strings: string[];
  /** By a cell's style. None where a number is shown as it is. */
  formats: (string | undefined)[];
  /** Excel for the Mac once counted days from 1904. */
  from1904: boolean;
}

const DAYS_TO_1904 = 1462;
const MAX_FORMAT_CHARS = 255;
/** Built-in formats that only East Asian and Thai versions spell out. */
const isLocalDate = (id: number): boolean => (id >= 27 && id <= 36) || (id >= 50 && id <= 58) || (id >= 71 && id <= 81);

/** From the `numFmts` and `cellXfs` of the styles. */
export function formatsIn(styles: readonly Element[]): Workbook["formats"] {
  const listed = (wanted: string) => styles.find(({ name }) => name === wanted)?.children ?? [];
  const custom = new Map(listed("numFmts").map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]));
  return listed("cellXfs").map(({ attributes: { numFmtId = "0" } }) => {
    const id = Number(numFmtId);
    const pattern = custom.get(numFmtId) ?? (isLocalDate(id) ? "yyyy-mm-dd" : getFormatFromId(id));
    if (!pattern || pattern.length > MAX_FORMAT_CHARS || /^(general|@)$/i.test(pattern)) return undefined;
    if (!isValidFormat(pattern)) return undefined;
    return isDateFormat(pattern) ? isoFormat(pattern) : pattern;
  });
}

/** 01/02/24 is two different days, so dates are given year first. A duration, such as [h]:mm, stays. */
function isoFormat(pattern: string): string {
  if (/\[(h+|m+|s+)\]/i.test(pattern)) return pattern;
  const { year, month, day, hours, minutes, seconds } = getFormatDateInfo(pattern);
  const time = hours || minutes || seconds ? `hh:mm${seconds ? ":ss" : ""}` : "";
  return year || month || day ? `yyyy-mm-dd ${time}`.trim() : time;
}

/** A shared or inline string, without the phonetic text that Japanese strings carry. */
export function stringOf(item: Element | undefined): string {
  const runs = (item?.children ?? []).map((each) => (each.name === "r" ? child(each, "t") : each));
  return unescaped(runs.map((run) => (run?.name === "t" ? run.text : "")).join(""));
}

const unescaped = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

export function textOfCell(cell: Element, { strings, formats, from1904 }: Workbook): string {
  const { t: type = "n", s: style = 0 } = cell.attributes;
  if (child(cell, "is")) return stringOf(child(cell, "is"));
  const stored = child(cell, "v")?.text.trim();
  // A file that a program wrote, and no spreadsheet has opened, holds no results.
  if (!stored) return type !== "str" && child(cell, "f")?.text ? `=${child(cell, "f")?.text}` : "";
  if (type === "s") return strings[Number(stored)] ?? "";
  if (type === "b") return /^(1|true)$/i.test(stored) ? "TRUE" : "FALSE";
  const value = Number(stored);
  if (type !== "n" || !Number.isFinite(value)) return unescaped(stored);
  const pattern = formats[Number(style)];
  if (/^\d+$/.test(stored) && (!pattern || losesDigits(stored))) return stored;
  // Excel keeps 15 digits. Any further ones are the noise of binary fractions.
  const plain = String(Number(value.toPrecision(15)));
  if (!pattern) return plain;
  const days = from1904 && pattern.startsWith("yyyy-") ? DAYS_TO_1904 : 0;
  return format(pattern, value + days, { throws: false, invalid: plain, overflow: plain, nbsp: false });
}
