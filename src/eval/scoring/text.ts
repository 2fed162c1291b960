// Exact match and F1 as HotpotQA's evaluation script defines them, except that meaningful symbols count; and labels.
import { searchTerms } from "../../text/words.ts";

const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;
const ARTICLE = /(?<![\p{L}\p{N}])(a|an|the)(?![\p{L}\p{N}])/gu;
/** These get no partial credit. */
const CLOSED = ["yes", "no", "noanswer"];

/** Punctuation that tells one answer from another, which HotpotQA's script would drop with the rest. */
const MEANINGFUL = [
  /[+#<>=*^|/\\]|!(?==)|&&/, // C++ and C#, x<1, a/b
  /(?<=[\p{L}\p{N}])-(?=[\s.,;)]*$)|(?<![\p{L}\p{N}] ?)-+(?=[\p{L}\p{N}.])|(?<= )-+(?=[\p{L}\p{N}])/u, // B-, -5, ls -l
  /(?<=\d)(?:[.:-]|,(?!\d{3}(?!\d)))\d+|(?<![\p{L}\p{N}.])\.\d+/u, // 1.5, 1:30, 2-1, but not 1,500
  /[[(](?=-?[\d.]+, ?-?[\d.]+[\])])|(?<=[[(]-?[\d.]+, ?-?[\d.]+)[\])]/, // [0, 1)
  /(?<=\p{L} )a(?=\.?$)/u, // Vitamin A
];
const SYMBOL = new RegExp(MEANINGFUL.map(({ source }) => source).join("|"), "gu");

/** In lower case, and without Markdown's emphasis. */
const plain = (text: string): string =>
  text
    .normalize()
    .toLowerCase()
    .trim()
    .replace(/\*\*([^*]+)\*\*|(?<!\S)\*([^*]+)\*(?![\p{L}\p{N}])|`([^`]+)`/gu, "$1$2$3");

/** An answer that is only an article or a sign, such as "A", stays as it is, or it would equal every other such. */
function normalise(text: string): string {
  const words = plain(text).replace(ASCII_PUNCTUATION, "").replace(ARTICLE, " ").replace(/\s+/g, " ").trim();
  return words || plain(text).replace(/(?<=[^.])\.$/, "");
}

const symbolsOf = (text: string): string => plain(text).match(SYMBOL)?.join("") ?? "";

export function matchesExactly(answer: string, expected: string): boolean {
  return normalise(answer) === normalise(expected) && symbolsOf(answer) === symbolsOf(expected);
}

/** As whole words, so that "Ada" is not in "Canada". An answer with symbols, such as "C++", must appear as written. */
export function contains(answer: string, expected: string): boolean {
  const words = (text: string): string => ` ${searchTerms(text, { pairs: false }).join(" ")} `;
  const isLiteral = symbolsOf(expected) !== "" || !words(expected).trim();
  const hasWords = !words(expected).trim() || words(answer).includes(words(expected));
  return hasWords && (!isLiteral || plain(answer).includes(plain(expected)));
}

export function f1(answer: string, expected: string): number {
  const [given, wanted] = [normalise(answer), normalise(expected)];
  if (given === wanted) return Number(matchesExactly(answer, expected));
  if (CLOSED.includes(given) || CLOSED.includes(wanted)) return 0;
  const [givenWords, wantedWords] = [given.split(" "), wanted.split(" ")];
  const unmatched = [...wantedWords];
  for (const word of givenWords) if (unmatched.includes(word)) unmatched.splice(unmatched.indexOf(word), 1);
  return (2 * (wantedWords.length - unmatched.length)) / (givenWords.length + wantedWords.length);
}

const asLabel = (text: string): string =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_*`"'“”‘’()[\].,:;!。]+/g, " ")
    .trim();

/** Tells whether an answer gives one label only: as a sentence or a line of its own, or after a colon. */
export function labelMatcher(labels: readonly string[]): (answer: string, expected: string) => boolean {
  const known = new Set(labels.map(asLabel));
  return (answer, expected) => {
    if (known.has(asLabel(answer))) return asLabel(answer) === asLabel(expected);
    const parts = answer.split(/[.,:;!](?=[\s*])|[\n。：，]| [-–—] /).map(asLabel);
    const given = new Set(parts.filter((part) => known.has(part)));
    return given.size === 1 && given.has(asLabel(expected));
  };
}
