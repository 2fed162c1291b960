// What kind of thing a question asks for.
import { MONTH, namesIn, quotesIn, type Span, spansOf, termsOf, wordsOf } from "./words.ts";

export interface Question {
  /** The answers, where the question itself lists them. */
  options?: string[];
  /** The spans of a sentence that are of the right kind. Absent where only a whole sentence will do. */
  find?: (sentence: string) => Span[];
  /** "who", "where" and the like. */
  word?: string;
  /** The terms that say what is wanted: "stadium" in "What stadium…". */
  wanted: string[];
  /** Each term of the question. Those near its question word weigh the most. */
  weights: Map<string, number>;
}

const YEAR = /\b(?:1\d|20)\d\d\b/g;
const DATE = new RegExp(String.raw`(?:\b\d{1,2} )?${MONTH}(?: \d{1,2}\b)?(?:,? \d{4})?|${YEAR.source}`, "g");
const AMOUNT =
  /[$€£]?\b\d+(?:[,.]\d+)*\b%?(?: (?:million|billion|(?:second|minute|hour|day|week|month|year)s?)\b)?|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b/g;
const MAX_WANTED_TERMS = 4;

export function properNames(sentence: string): Span[] {
  const titles = quotesIn(sentence).filter(({ value }) => /^\p{Lu}.{1,60}$/u.test(value));
  const names = namesIn(sentence).filter(({ value }) => value.length > 2 && !new RegExp(`^${MONTH}$`).test(value));
  return [...names, ...titles.map((title) => ({ ...title, value: title.value.replace(/[,.]$/, "") }))];
}

export function readQuestion(text: string): Question {
  const words = wordsOf(text).map(({ value }) => value.toLowerCase());
  const focus = questionWord(words);
  const weights = new Map<string, number>();
  for (const [i, word] of words.entries()) {
    const weight = 1 + 2 / (1 + Math.abs(i - focus) / 3);
    for (const term of termsOf(word)) weights.set(term, Math.max(weight, weights.get(term) ?? 0));
  }
  const after =
    words
      .slice(focus)
      .join(" ")
      .match(/^(?:what|which) (?:(?:is|was|are|were) (?:the |name |of )*)?(.*)/)?.[1]
      ?.split(" ") ?? [];
  const stop = after.findIndex((word) => termsOf(word).length === 0);
  const wanted = after
    .slice(0, stop < 0 ? undefined : stop)
    .slice(0, MAX_WANTED_TERMS)
    .flatMap(termsOf);
  return { ...kindOf(text.trim(), words[focus]), word: words[focus], wanted, weights };
}

/** The one that opens the question, or else the last: any before it begin clauses. */
function questionWord(words: string[]): number {
  const places = [...words.keys()].filter((i) =>
    /^(what|which|who|whom|whose|where|when|why|how)$/.test(words[i] ?? ""),
  );
  return places.find((i) => i <= 1) ?? places.findLast((i) => words[i] === "what") ?? places.at(-1) ?? words.length;
}

function kindOf(text: string, word: string | undefined): Pick<Question, "options" | "find"> {
  const matching = (pattern: RegExp) => ({ find: (sentence: string) => spansOf(sentence, pattern) });
  const options = alternativesIn(text);
  if (options) return { options };
  if (/^(is|are|was|were|do|does|did|has|have)\b/i.test(text)) return { options: ["yes", "no"] };
  if (/\b(what|which) year/i.test(text)) return matching(YEAR);
  if (word === "when" || /\b(what|which|the) date|birthday/i.test(text)) return matching(DATE);
  if (/\bhow (many|much|long|old|far|tall|high)|\b(what|the) (population|number)/i.test(text)) return matching(AMOUNT);
  const asksToExplain =
    word === "why" ||
    word === "how" ||
    (word === undefined && !text.endsWith("?")) ||
    /^what (is|are|does|do)( (?!of )\S+){1,5}$/i.test(text);
  return asksToExplain ? {} : { find: properNames };
}

/** The two names in "…, Lima or Quito?" and in "Which of Lima and Quito…?" */
function alternativesIn(text: string): string[] | undefined {
  const names = namesIn(text).map(({ at, end }) => ({ value: text.slice(at, end), at, end }));
  const isChoice = ({ at, end }: Span, i: number): boolean => {
    const between = text.slice(end, names[i + 1]?.at ?? 0);
    if (between === " and ") return /(^between|\bwhich of|\bout of) (\S+ ){0,3}$/i.test(text.slice(0, at));
    return /^\S*( \S+){0,2} or (\S+ ){0,3}["“]?$/.test(between) && !/\bwhat\b/.test(text.slice(end));
  };
  const first = names.findIndex(isChoice);
  return first < 0 ? undefined : names.slice(first, first + 2).map(({ value }) => value);
}
