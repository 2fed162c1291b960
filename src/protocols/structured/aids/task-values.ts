// What a task offers as values for a tool's input.
import type { Json } from "../../../core/json.ts";
import {
  isFunctionWord,
  MONTH,
  monthNumber,
  namesIn,
  overlap,
  quotesIn,
  type Span,
  spansOf,
  wordsOf,
} from "./words.ts";

const MAX_PHRASE_WORDS = 8;
const NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const SCALES: Readonly<Record<string, number>> = { thousand: 1e3, million: 1e6, billion: 1e9 };
const NUMBER = new RegExp(
  String.raw`(?<![a-z\d.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e-?\d+)?(?: (?:thousand|million|billion))?` +
    String.raw`|\b(?:${NUMBER_WORDS.join("|")})\b(?!-)`,
  "gi",
);
const DAY = String.raw`(\d{1,2})(?:st|nd|rd|th)?`;
const DATE = new RegExp(String.raw`\b(?:${DAY} (?:of )?(${MONTH})|(${MONTH}) ${DAY}),? (\d{4})\b`, "gi");
const JOINT = /^(?:,? (?:and|or) |, ?)(?:the )?$/;

export interface NumberSpan extends Span<number> {
  isSpelt: boolean;
  isPercentage: boolean;
}

export function numbersIn(task: string): NumberSpan[] {
  return spansOf(task, NUMBER).map(({ value: text, at, end }) => {
    const [digits = "", scale = ""] = text.toLowerCase().replaceAll(",", "").split(" ");
    const isSpelt = NUMBER_WORDS.includes(digits);
    const value = isSpelt ? NUMBER_WORDS.indexOf(digits) : Number(digits) * (SCALES[scale] ?? 1);
    return { value, at, end, isSpelt, isPercentage: /^ ?(%|percent)/.test(task.slice(end)) };
  });
}

/** As YYYY-MM-DD. */
export function datesIn(task: string): Span[] {
  const written = [...task.matchAll(DATE)].map(
    ({ 0: text, 1: day, 2: month, 3: monthFirst, 4: dayLast, 5: year, index: at }) => {
      const parts = [year, monthNumber(month ?? monthFirst ?? ""), day ?? dayLast];
      return { value: parts.map((part) => String(part).padStart(2, "0")).join("-"), at, end: at + text.length };
    },
  );
  return [...written, ...spansOf(task, /\b\d{4}-\d\d-\d\d\b/g)];
}

export const urlsIn = (task: string): Span[] => spansOf(task, /https?:\/\/[^\s<>"']*[^\s<>"'.,;:!?)]/g);

/** Whole arithmetic expressions. Where the task has other numbers too, a sum is only a part of what it asks. */
export function sumsIn(task: string): Span[] {
  const operand = String.raw`(?:-|[a-z]{0,6}\(| (?<=\( ))*\d+(?:\.\d+)?(?: ?\))*`;
  const sums = spansOf(task, new RegExp(`${operand}(?: ?(?:\\*\\*|[-+*/^%×÷]) ?${operand})+`, "g"));
  const isAll = spansOf(task, /\d+/g).every((number) => sums.some((sum) => overlap(sum, number)));
  const isBalanced = sums.every(({ value }) => value.split("(").length === value.split(")").length);
  return isAll && isBalanced && datesIn(task).length === 0 ? sums : [];
}

/** Names and quotations: what stands out, and must not be cut in two. */
export function salientIn(task: string): Span[] {
  const quotes = quotesIn(task);
  const opensSentence = ({ at }: Span): boolean => /(^|[.?!] |\n)\s*$/.test(task.slice(0, at));
  const names = namesIn(task).flatMap((name) => {
    if (!opensSentence(name)) return [name];
    // Its first word may have a capital only because it comes first.
    const skipped = name.value.indexOf(" ") + 1;
    const rest = skipped > 0 ? namesIn(task.slice(name.at + skipped, name.end)) : [];
    return rest.map(({ value, at, end }) => ({ value, at: at + name.at + skipped, end: end + name.at + skipped }));
  });
  return [...quotes, ...names.filter((name) => !quotes.some((quote) => overlap(quote, name)))];
}

/** Runs of words that begin and end with one that carries meaning; quotations; and what follows a colon. */
export function phrasesIn(task: string): Span[] {
  const words = wordsOf(task);
  const salient = salientIn(task);
  const splits = (position: number): boolean =>
    salient.some(({ value, at }) => at < position && position < at + value.length && !/ (for|of the) /.test(value));
  // The first word of an order or a question is its verb.
  const edges = words.filter(({ value }, i) => !isFunctionWord(value) && (i > 0 || words.length < 5));
  const phrases = edges.flatMap(({ at }, i) =>
    edges.slice(i, i + MAX_PHRASE_WORDS).map(({ end }) => ({ value: task.slice(at, end), at, end })),
  );
  const isWhole = ({ value, at, end }: Span): boolean =>
    !splits(at) &&
    !splits(end) &&
    value.split(" ").length <= MAX_PHRASE_WORDS &&
    !/[.?!] |["()[\]\n，。？]|\s'|'\W/.test(value);
  const isNew = ({ at, end }: Span): boolean => !salient.some((one) => one.at === at && one.end === end);
  return [...salient, ...phrases.filter(isWhole).filter(isNew), ...spansOf(task, /(?<=: )\S.*$/g)];
}

/** Each item alone, and each run of items with only commas, "and" or "or" between them. */
export function listsOf(items: readonly Span<Json>[], task: string, max: number): Span<Json[]>[] {
  const next = ({ end }: Span<Json[]>): Span<Json>[] =>
    items.filter(({ at }) => at > end && JOINT.test(task.slice(end, at)));
  const lists = items.map((item) => ({ ...item, value: [item.value] }));
  for (const list of lists) {
    if (lists.length > max) break;
    lists.push(...next(list).map(({ value, end }) => ({ value: [...list.value, value], at: list.at, end })));
  }
  return lists;
}

/** Lists that are written out in square brackets, as in JSON or Python. */
export function literalListsIn(task: string): Span<Json[]>[] {
  return spansOf(task, /\[(?:[^[\]]|\[[^[\]]*\])+\]/g).flatMap((span) => {
    try {
      return [{ ...span, value: JSON.parse(span.value.replaceAll("'", '"')) }];
    } catch {
      return [];
    }
  });
}
