import { stripVTControlCharacters } from "node:util";

const MAX_SENTENCE_CHARS = 600;
/** A line at least this wide was probably broken by its margin, not by its writer. */
const WRAPPED_COLUMNS = 50;
const OWN_LINE = /^(?:[-*+•>] |#{1,6} |==|\||```|\d{1,3}[.)] )/;
const WIDE = /[\u3000-\u9fff\uff00-\uffef]/;
const SENTENCE_END = /[.!?]["'”’)\]]? (?=[^\p{Ll}])|[。！？।][”’」』）]?/gu;
const ABBREVIATION = /(?:^|[ .(])(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|Inc|Ltd|Co|vs|ca?|e\.g|i\.e|^\d+)$/u;

/** Splits text into sentences, list items and headings. None has a line break, or more than 600 characters. */
export function sentencesOf(text: string): string[] {
  return blocksOf(stripVTControlCharacters(text)).flatMap(splitBlock).flatMap(shorten);
}

/** Puts sentences back together. What has no full stop, such as a heading or a row, keeps a line to itself. */
export function joinSentences(sentences: readonly string[]): string {
  const gap = (sentence: string) => (/[.!?。！？।]["'”’)\]」』）]?$/.test(sentence) ? " " : "\n");
  return sentences
    .map((sentence) => sentence + gap(sentence))
    .join("")
    .trimEnd();
}

function blocksOf(text: string): string[] {
  const blocks: string[] = [];
  let previous = "";
  for (const raw of text.split(/\r\n?|[\n\f\u2028\u2029]/)) {
    const line = raw.replace(/[\s\p{Cc}]{2,}|[^\S ]|\p{Cc}/gu, " ").trim();
    const wide = WIDE.test(previous.at(-1) ?? "");
    const wrapped = previous.length * (wide ? 2 : 1) >= WRAPPED_COLUMNS && !/^(?:#|\|)/.test(previous);
    const gap = wide && WIDE.test(line[0] ?? "") ? "" : " ";
    if (line && wrapped && !OWN_LINE.test(line)) blocks[blocks.length - 1] += gap + line;
    else if (line) blocks.push(line);
    previous = line;
  }
  return blocks;
}

function splitBlock(block: string): string[] {
  const sentences: string[] = [];
  let start = 0;
  for (const { 0: mark, index } of block.matchAll(SENTENCE_END)) {
    if (mark[0] === "." && ABBREVIATION.test(block.slice(Math.max(start, index - 6), index))) continue;
    sentences.push(block.slice(start, index + mark.length).trim());
    start = index + mark.length;
  }
  if (start < block.length) sentences.push(block.slice(start).trim());
  return sentences;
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
