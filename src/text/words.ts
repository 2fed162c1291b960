// Scripts that put no spaces between words; and Korean, whose words carry their particles.
const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
/** Built at its first use, since that takes a millisecond. */
let runs: RegExp | undefined;
const NOT_ASCII = /[\u0080-\uffff]/;
// Accents, Hebrew and Arabic vowel points, and invisible characters. Other marks, such as Devanagari's, spell the word.
const IGNORED = /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u065f]|\p{Default_Ignorable_Code_Point}/gu;
/** What Unicode does not decompose, and what keyboards type in another way. */
const PLAIN: Record<string, string> = {
  đ: "d",
  ð: "d",
  ø: "o",
  ł: "l",
  ı: "i",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ς: "σ",
  戶: "户",
  "‘": "'",
  "’": "'",
  "“": '"',
  "”": '"',
  "‐": "-",
  "–": "-",
  "—": "-",
};
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
/** Matched before accents are dropped, so that Vietnamese "thế" is not taken for "the". */
const COMMON_WORDS = new Set(
  "a an and are as at be by did do does for from has have how in is it its of on or that the this to was were what when where which who whom why with".split(
    " ",
  ),
);

export const withoutCommonWords = (text: string): string =>
  text.normalize("NFC").replace(/[\p{L}\p{M}]+/gu, (word) => (COMMON_WORDS.has(word.toLowerCase()) ? "" : word));

/** Text without case, accents or width, for comparing: "Đà Nẵng" gives "da nang". */
export function foldText(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  const bare = text.replaceAll("™", " ").normalize("NFKD").toLowerCase().replace(IGNORED, "");
  return bare.replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter).normalize("NFC");
}

/**
 * The terms to index a text by, or to look for, in order and with repeats. Each is folded, and has no ASCII but
 * letters and digits. Where a script has no spaces, every character and every pair of neighbours is a term.
 * An index that matches phrases can do without the `pairs`.
 */
export function searchTerms(text: string, { pairs = true }: { pairs?: boolean } = {}): string[] {
  const folded = foldText(text);
  if (!NOT_ASCII.test(folded)) return folded.match(/[a-z0-9]+/g) ?? [];
  const terms: string[] = [];
  runs ??= new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])+`, "gu");
  for (const [run, unspaced] of folded.matchAll(runs)) {
    if (!unspaced) terms.push(run);
    let previous = "";
    for (const character of unspaced ?? "") {
      if (pairs && previous) terms.push(previous + character);
      terms.push(character);
      previous = character;
    }
  }
  return terms;
}
