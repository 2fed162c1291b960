import { stripVTControlCharacters } from "node:util";

const MAX_SENTENCE_CHARS = 600;
/** A line at least this wide was probably broken by its margin, not by its writer. */
const WRAPPED_COLUMNS = 50;
const OWN_LINE = /^(?:[-*+•>$] |#{1,6} |==|\||\d{1,3}[.)] |[a-z]\) )/;
const FENCE = /^\s*(?:```|~~~)/;
/** Columns, or the indent of code. */
const LAID_OUT = /\S(?:\t| {3})\s*\S|[^\s.!?:"”)] {2}\S| \| |^(?: {4}|\t)/;
const WIDE = /[\u3000-\u9fff\uff00-\uffef]/;
/** Where Unicode's rules end a sentence and a reader would not: inside an address or code, and after a title or an initial. */
const UNFINISHED =
  /(?<![。！？])[!-~]$|(?:(?:^|[ .(])(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Inc|Ltd|Co|vs|ca?|e\.g|i\.e)|^\d+)\. $/u;
/** As in: "Stop!" he said. */
const GOES_ON = /[!?]\S? \p{Ll}$/u;
/** Each segment costs as much as the whole of its text, so a long block is segmented in windows, which overlap. */
const WINDOW_CHARS = 1000;
const OVERLAP_CHARS = 100;

/** Splits text into sentences, list items and headings. None has a line break, or more than 600 characters. */
export const sentencesOf = (text: string): string[] =>
  linesOf(text)
    .flat()
    .map((sentence) => sentence.trim());

/** The sentences of each paragraph, item, row or line of code. */
export function linesOf(text: string): string[][] {
  const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });
  return blocksOf(stripVTControlCharacters(text)).map(({ line, isCode }) =>
    (isCode ? [line] : splitBlock(line, segmenter)).flatMap(shorten),
  );
}

/** Puts sentences back together. What has no full stop, such as a heading or a row, keeps a line to itself. */
export function joinSentences(sentences: readonly string[]): string {
  const gap = (sentence: string) => (/[.!?。！？।]["'”’)\]」』）]?$/.test(sentence) ? " " : "\n");
  return sentences
    .map((sentence) => sentence + gap(sentence))
    .join("")
    .trimEnd();
}

function blocksOf(text: string): { line: string; isCode: boolean }[] {
  const blocks: { line: string; isCode: boolean }[] = [];
  let [previous, isFenced] = ["", false];
  for (const raw of text.split(/\r\n?|[\n\f\u2028\u2029]/)) {
    const line = raw.replace(/[\s\p{Cc}]{2,}|[^\S ]|\p{Cc}/gu, " ").trim();
    const isCode = isFenced || FENCE.test(raw);
    if (FENCE.test(raw) && !/[^`]`/.test(line)) isFenced = !isFenced;
    const standsAlone = isCode || LAID_OUT.test(raw);
    const wide = WIDE.test(previous.at(-1) ?? "");
    const wrapped = previous.length * (wide ? 2 : 1) >= WRAPPED_COLUMNS && !/^[#|$]/.test(previous);
    const gap = wide && WIDE.test(line[0] ?? "") ? "" : " ";
    const last = blocks.at(-1);
    if (line && last && wrapped && !standsAlone && !OWN_LINE.test(line)) last.line += gap + line;
    else if (line) blocks.push({ line: isCode ? (/^[ \t]{0,40}/.exec(raw)?.[0] ?? "") + line : line, isCode });
    previous = standsAlone ? "" : line;
  }
  return blocks;
}

function splitBlock(block: string, segmenter: Intl.Segmenter): string[] {
  const sentences: string[] = [];
  let start = 0;
  for (let from = 0; from < block.length; from += WINDOW_CHARS) {
    for (const { index } of segmenter.segment(block.slice(from, from + WINDOW_CHARS + OVERLAP_CHARS))) {
      const end = from + index;
      if (index === 0 || end <= start) continue;
      const ending = block.slice(Math.max(start, end - 8), end);
      if (UNFINISHED.test(ending) || GOES_ON.test(ending + block[end])) continue;
      sentences.push(block.slice(start, end).trim());
      start = end;
    }
  }
  return [...sentences, block.slice(start)];
}

function shorten(sentence: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  while (sentence.length - start > MAX_SENTENCE_CHARS) {
    const window = sentence.slice(start, start + MAX_SENTENCE_CHARS).replace(/[\ud800-\udbff]$/, "");
    const length = Math.max(window.lastIndexOf(" "), window.lastIndexOf("，")) + 1 || window.length;
    pieces.push(window.slice(0, length).trim());
    start += length;
  }
  return [...pieces, sentence.slice(start)];
}
