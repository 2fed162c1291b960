// What an edit that misses is told: where the nearest passage is, and how it differs. Both texts have "\n" line ends.
import { clip } from "../../core/json.ts";

const MAX_SHOWN_LINES = 30;
const MAX_LINE_CHARS = 2000;
/** The share of the wanted text that a passage must have to be worth showing. */
const LEAST_LIKENESS = 0.5;
const NAMES: Record<string, string> = { " ": "a space", "\t": "a tab", "\n": "a line break" };

/** Without all that is easy to get wrong unseen. */
const bare = (text: string): string => text.normalize("NFKD").replace(/[\s\p{Cf}]+/gu, "");

export function describeMiss(content: string, wanted: string): string {
  const lines = content.split("\n");
  const range = sameButUnseen(lines, wanted) ?? mostAlike(lines, wanted);
  if (!range) return "Nothing in it is like that text. Read the file, and copy the passage exactly.";
  const [from, to] = range;
  const passage = lines.slice(from, to).join("\n");
  const shown = lines.slice(from, Math.min(to, from + MAX_SHOWN_LINES)).map((line) => clip(line, MAX_LINE_CHARS));
  const where = to - from > 1 ? `lines ${from + 1} to ${to}` : `line ${to}`;
  const more = to - from > shown.length ? "\n[…]" : "";
  return `The nearest passage is at ${where}. ${difference(passage, wanted, from + 1)} It reads:\n${shown.join("\n")}${more}`;
}

function sameButUnseen(lines: string[], wanted: string): [from: number, to: number] | undefined {
  const [parts, sought] = [lines.map(bare), bare(wanted)];
  const start = sought ? parts.join("").indexOf(sought) : -1;
  if (start < 0) return undefined;
  const lineOf = (offset: number): number => {
    let passed = 0;
    return parts.findIndex(({ length }) => {
      passed += length;
      return passed > offset;
    });
  };
  return [lineOf(start), lineOf(start + sought.length - 1) + 1];
}

/** The run of as many lines that shares the most triples of characters with the wanted text, and has the fewest others. */
function mostAlike(lines: string[], wanted: string): [from: number, to: number] | undefined {
  const wantedLines = wanted.trim().split("\n").map(triplesOf);
  const sought = new Set(wantedLines.flatMap((triples) => [...triples]));
  const size = wantedLines.reduce((sum, triples) => sum + triples.size, 0);
  const counts = lines.map((line) => {
    const triples = [...triplesOf(line)];
    return { all: triples.length, shared: triples.filter((triple) => sought.has(triple)).length };
  });
  let [all, shared, best] = [0, 0, 0];
  let range: [number, number] | undefined;
  for (const [at, entering] of counts.entries()) {
    const leaving = counts[at - wantedLines.length];
    all += entering.all - (leaving?.all ?? 0);
    shared += entering.shared - (leaving?.shared ?? 0);
    const score = Math.min(shared, size) / (3 * size + Math.max(all, size));
    if (shared < size * LEAST_LIKENESS || !(score > best)) continue;
    best = score;
    range = [Math.max(0, at + 1 - wantedLines.length), at + 1];
  }
  return range;
}

function triplesOf(line: string): Set<string> {
  const text = bare(line).toLowerCase();
  const triples = new Set<string>();
  for (let at = 0; at + 3 <= text.length; at++) triples.add(text.slice(at, at + 3));
  return triples;
}

function difference(passage: string, wanted: string, firstLine: number): string {
  const has = (change: (text: string) => string) => change(passage).includes(change(wanted));
  if (has((text) => text.normalize())) {
    const form =
      passage === passage.normalize() ? "composed letters (NFC)" : "accents as separate combining marks (NFD)";
    return `It looks the same, but its Unicode form differs: the file has ${form}. Choose an old text without those letters, or write them as the file does. ${firstDifference(passage, wanted, firstLine)}`;
  }
  const kind = has((text) => text.replace(/[^\S\n]+/g, ""))
    ? "It has other spaces or indentation. "
    : has((text) => text.replace(/\s+/g, ""))
      ? "It has other spaces or line ends. "
      : has(bare)
        ? "It has invisible characters, or other Unicode forms. "
        : "";
  return kind + firstDifference(passage, wanted, firstLine);
}

/** The wanted text may begin within a line, so the two are compared from where they agree the longest. */
function firstDifference(passage: string, wanted: string, firstLine: number): string {
  const [theirs, ours] = [[...passage], [...wanted.replace(/^\n+/, "")]];
  const firstEnd = Math.min(`${passage}\n`.indexOf("\n"), MAX_LINE_CHARS);
  let [start, agreed] = [0, -1];
  for (let at = 0; at <= firstEnd; at++) {
    let length = 0;
    while (length < ours.length && theirs[at + length] === ours[length]) length++;
    if (length > agreed) [start, agreed] = [at, length];
  }
  const [found, given] = [theirs[start + agreed] ?? "\n", ours[agreed]];
  if (given === undefined || given === found) return "The blank lines around it differ.";
  const line = firstLine + theirs.slice(0, start + agreed).filter((char) => char === "\n").length;
  return `In line ${line}, the file has ${named(found, theirs[start + agreed + 1])} where you have ${named(given, ours[agreed + 1])}.`;
}

function named(char: string, next = ""): string {
  const whole = /\p{M}/u.test(next) ? char + next : char;
  const codes = [...whole].map((one) => `U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`);
  return NAMES[whole] ?? (/^[!-~]$/.test(whole) ? `"${whole}"` : `"${whole}" (${codes.join(" ")})`);
}
