// Numbers as people write them. 1,234 and 1.234 depend on the writer, so the other answers of the file decide.
import { badTasks } from "../rows/row.ts";
import { inPlainDigits } from "./notation.ts";

type Mark = "." | ",";

const GROUPED = String.raw`[1-9]\d{0,2}(?:(?:,\d{2})*(?:,\d{3})+|(?:\.\d{3}){2,}|(?:\.\d{3})+(?=,\d)|(?:[ '’]\d{3})+)(?!\d)`;
const DIGITS = String.raw`(?:(?:${GROUPED}|\d+)(?:[.,]\d+)?|(?<!\p{L})\.\d+)(?:e[+-]?\d+)?`;
const NUMBER = String.raw`(?:(?<![\p{L}\p{N})])[-+])?\p{Sc}?${DIGITS}`;
const ANY_NUMBER = new RegExp(NUMBER, "giu");
const ONLY_A_NUMBER = new RegExp(String.raw`^(?:\p{Sc} ?)?(${NUMBER}) ?[%\p{Sc}]?$`, "iu");
const TOLERANCE = 1e-9;

/** Accounts write a negative as (4) or 4-. */
const plain = (text: string): string => inPlainDigits(text).replace(/^\(([\d.,]+)\)$|^([\d.,]+)-$/, "-$1$2");

export function isNumber(text: string): boolean {
  return ONLY_A_NUMBER.test(plain(text)) && Number.isFinite(Number(readDigits(plain(text), ".")));
}

/** The decimal mark that a number shows its writer to use, if it shows one. */
function markOf(number: string): Mark | undefined {
  const marks = number.match(/[.,]/g) ?? [];
  const last = marks.at(-1) as Mark | undefined;
  if (marks.length > 1) return marks[0] !== last ? last : last === "." ? "," : ".";
  return /^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}\D*$/.test(number) ? undefined : last;
}

/** As JavaScript would write it, but with every digit. */
function readDigits(number: string, usual: Mark): string {
  const mark = markOf(number) ?? usual;
  return number.replace(mark === "." ? /[^\d.e+-]/gi : /[^\d,e+-]/gi, "").replace(",", ".");
}

/** Checks the expected answers, and reads them all with one decimal mark. */
export function numberMatcher(
  written: readonly { text: string; place: string }[],
): (answer: string, expected: string | number) => boolean {
  const marks = new Set(written.map(({ text }) => markOf(plain(text))).filter(Boolean));
  for (const { text, place } of written) {
    if (!isNumber(text)) throw badTasks(place, `Its answer, "${text}", is not a number. Fix it, or score another way.`);
    const isAmbiguous =
      !markOf(plain(text)) && (text.includes(",") ? marks.size !== 1 : text.includes(".") && marks.size > 1);
    if (isAmbiguous) {
      const remedy = `Write ${text.replace(/[.,]/, "")} or ${text.replace(/[.,](\d+)/, (_, part) => `.${part}0`)}.`;
      throw badTasks(place, `Its answer, ${text}, may be thousands or a fraction. ${remedy}`);
    }
  }
  const usual = marks.size === 1 && marks.has(",") ? "," : ".";
  return (answer, expected) => matchesNumber(answer, expected, usual);
}

/** Whether the last number in an answer is the expected one. */
export function matchesNumber(answer: string, expected: string | number, usual: Mark = "."): boolean {
  const last = plain(answer).match(ANY_NUMBER)?.at(-1);
  return last !== undefined && isSame(last, expected, usual);
}

export const containsNumber = (answer: string, expected: string | number): boolean =>
  (plain(answer).match(ANY_NUMBER) ?? []).some((number) => isSame(number, expected, "."));

function isSame(number: string, expected: string | number, usual: Mark): boolean {
  const digits = [
    readDigits(number, "."),
    typeof expected === "number" ? String(expected) : readDigits(plain(expected), usual),
  ];
  if (digits.every((each) => /^[+-]?\d+$/.test(each))) return new Set(digits.map(BigInt)).size === 1;
  const [given, wanted] = digits.map(Number) as [number, number];
  return Number.isInteger(wanted) && Number.isInteger(given)
    ? given === wanted
    : Math.abs(given - wanted) <= TOLERANCE * Math.abs(wanted);
}
