// Exact match and F1 as HotpotQA's evaluation script defines them, and labels.

const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;
const ARTICLE = /(?<![\p{L}\p{N}])(a|an|the)(?![\p{L}\p{N}])/gu;
/** These get no partial credit. */
const CLOSED = ["yes", "no", "noanswer"];

/** An answer that is only an article or a sign, such as "A", stays as it is, or it would equal every other such. */
function normalise(text: string): string {
  const lower = text.normalize().toLowerCase();
  return lower.replace(ASCII_PUNCTUATION, "").replace(ARTICLE, " ").replace(/\s+/g, " ").trim() || lower.trim();
}

export const matchesExactly = (answer: string, expected: string): boolean => normalise(answer) === normalise(expected);

export function f1(answer: string, expected: string): number {
  const [given, wanted] = [normalise(answer), normalise(expected)];
  if (given !== wanted && (CLOSED.includes(given) || CLOSED.includes(wanted))) return 0;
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
