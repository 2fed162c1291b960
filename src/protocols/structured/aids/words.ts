// The little that the aids know of language. It is English: other languages are only split into words.
import { foldText } from "../../../text/words.ts";

/** `at` and `end` are positions in the text that it came from. */
export interface Span<Value = string> {
  value: Value;
  at: number;
  end: number;
}

const FUNCTION_WORDS = new Set(
  `a an the of in on at to for from by with and or but is are was were be been am do does did has have had i me my we our
  you your he she it its his her they their them this that these those what which who whom whose when where why how can
  could would should will please as if than then so not no into about also there s m d during after before between since while although`.split(
    /\s+/,
  ),
);
const MONTHS = "January February March April May June July August September October November December".split(" ");
export const MONTH = `(?:${MONTHS.join("|")})`;
export const monthNumber = (name: string): number =>
  MONTHS.findIndex((month) => foldText(month) === foldText(name)) + 1;

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const CAPITALISED = String.raw`(?:(?:\p{Lu}\.)+|\p{Lu}[\p{L}\p{N}\p{M}'’&-]*)`;
const NAME = new RegExp(
  `(?<![\\p{L}\\p{N}])${CAPITALISED}(?: (?:(?:of|the|de|van|von|for|&) ){0,2}${CAPITALISED})*`,
  "gu",
);
const QUOTED = /(?<![\p{L}\p{N}])(?:"([^"\n]+)"|'([^\n]+?)'|“([^”\n]+)”|`([^`\n]+)`)(?![\p{L}\p{N}])/gu;

export const isFunctionWord = (word: string): boolean => FUNCTION_WORDS.has(word.toLowerCase());
export const overlap = (a: Span<unknown>, b: Span<unknown>): boolean => a.at < b.end && b.at < a.end;

export function spansOf(text: string, pattern: RegExp): Span[] {
  return [...text.matchAll(pattern)].map(({ 0: value, index: at }) => ({ value, at, end: at + value.length }));
}

/** A word may have joints, as in `test-de` and `3.5`. */
export function wordsOf(text: string): Span[] {
  return spansOf(text, /[\p{L}\p{N}\p{M}]+(?:[-&./_:@][\p{L}\p{N}\p{M}]+)*/gu).flatMap((word) => {
    if (!UNSPACED.test(word.value)) return [word];
    const segments = [...new Intl.Segmenter("zh", { granularity: "word" }).segment(word.value)];
    return segments.map(({ segment, index }) => ({
      value: segment,
      at: word.at + index,
      end: word.at + index + segment.length,
    }));
  });
}

/** The stems of the words that carry meaning. It takes `snake_case` and `camelCase` apart. */
export function termsOf(text: string): string[] {
  const parted = text.replace(/(?<=\p{Ll})(?=\p{Lu})|[-&./_:@]/gu, " ");
  return wordsOf(parted)
    .map(({ value }) => foldText(value))
    .filter((word) => !isFunctionWord(word))
    .map((word) =>
      word
        .replace(/ies$/, "y")
        .replace(/(?<=...)(ing|ed|es|s|e)$/, "")
        .slice(0, 6),
    );
}

export function quotesIn(text: string): Span[] {
  return spansOf(text, QUOTED).map((quote) => ({ ...quote, value: quote.value.slice(1, -1) }));
}

/** Runs of capitalised words, without the "The" or "In" that opens a sentence. */
export function namesIn(text: string): Span[] {
  return spansOf(text, NAME).flatMap(({ value, end }) => {
    const words = value.split(" ");
    const first = words.findIndex((word) => !isFunctionWord(word.replace(/['’].*/, "")));
    const name = words.slice(first).join(" ");
    return first < 0 ? [] : [{ value: name.replace(/['’]s?$/, ""), at: end - name.length, end }];
  });
}
