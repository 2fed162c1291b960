// Values as models write them: JSON, and Python's and JavaScript's literals. What is left open is never completed.
import type { Json } from "../../core/json.ts";
import { losesDigits } from "../../text/digits.ts";
import { attempt, CUT, Cursor, Unreadable } from "./cursor.ts";

const MAX_DEPTH = 64;
const MAX_VALUES = 50_000;
const TOO_BIG = new Unreadable(
  `The arguments hold more than ${MAX_VALUES} values or ${MAX_DEPTH} levels, so nothing ran. Send less.`,
);

const QUOTES: Record<string, string> = { "“": "”", "‘": "’", "「": "」" };
export const STRING_START = /(?:([rR])|[fu])?("""|'''|["'`“‘「])/y;
/** In 'St. John's', the quote between letters closes nothing. */
const APOSTROPHE = /(?<=\p{L})['’]\p{L}/uy;
const NUMBER = /[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?/y;
const WORD = /true|false|null|none/iy;
const WORDS: Record<string, Json> = { true: true, false: false, null: null, none: null };
const BARE_KEY = /[\p{L}\p{N}_$-]{1,200}/uy;
const ESCAPES = new Map(Object.entries({ n: "\n", t: "\t", r: "\r", b: "\b", f: "\f", "\n": "" }));
for (const itself of "\"'`\\/”’") ESCAPES.set(itself, itself);
const CODE_POINT = /u[\da-fA-F]{4}|x[\da-fA-F]{2}|U000[\da-fA-F]{5}/y;
const BACKSLASH = 92;

/** The values that one call may still hold. */
export const newBudget = (): { values: number } => ({ values: MAX_VALUES });

/** A number that would lose digits is given as a string of them all, which `typed` passes on or refuses. */
export function readLiteral(cursor: Cursor, budget = newBudget(), depth = 0): Json {
  if (depth > MAX_DEPTH || budget.values-- <= 0) throw TOO_BIG;
  const first = cursor.skipSpace();
  const readValue = () => readLiteral(cursor, budget, depth + 1);
  if (first === "[" || first === "(") return readItems(cursor, first === "[" ? "]" : ")", readValue);
  // `fromEntries` makes "__proto__" a key like any other.
  if (first === "{") return Object.fromEntries(readItems(cursor, "}", () => [readKey(cursor), readValue()]));
  const number = cursor.take(NUMBER);
  if (number) return losesDigits(number[0]) ? number[0] : Number(number[0]);
  const string = readString(cursor);
  if (string !== undefined) return string;
  const word = cursor.take(WORD);
  if (word) return WORDS[word[0].toLowerCase()] ?? null;
  throw cursor.expected("a value, with text in quotes,");
}

/** The value, if the whole text is one literal. */
export function parseLiteral(text: string): Json | Unreadable {
  const cursor = new Cursor(text);
  return attempt(() => {
    const value = readLiteral(cursor);
    if (cursor.skipSpace()) throw cursor.expected("nothing more");
    return value;
  });
}

function readItems<Item>(cursor: Cursor, closer: string, readItem: () => Item): Item[] {
  const items: Item[] = [];
  cursor.at++;
  while (cursor.skipSpace() !== closer) {
    items.push(readItem());
    const after = cursor.skipSpace();
    if (after === ",") cursor.at++;
    else if (after !== closer) throw cursor.expected(`"," or "${closer}"`);
  }
  cursor.at++;
  return items;
}

function readKey(cursor: Cursor): string {
  const key = readString(cursor) ?? cursor.take(BARE_KEY)?.[0];
  if (key === undefined) throw cursor.expected("a name");
  if (cursor.skipSpace() !== ":") throw cursor.expected('":"');
  cursor.at++;
  return key;
}

/** Gives nothing unless a string starts here. It may hold raw line breaks. */
export function readString(cursor: Cursor): string | undefined {
  const [, raw, opener] = cursor.take(STRING_START) ?? [];
  if (!opener) return undefined;
  const { text, at: start } = cursor;
  const closer = QUOTES[opener] ?? opener;
  const quote = closer.charCodeAt(0);
  let escaped = false;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === BACKSLASH) {
      escaped = true;
      at++;
    } else if (code === quote && text.startsWith(closer, at)) {
      APOSTROPHE.lastIndex = at;
      if (APOSTROPHE.test(text)) continue;
      // In """say "hi"""", the first of the four quotes is content.
      while (closer.length === 3 && text.charCodeAt(at + 3) === quote) at++;
      cursor.at = at + closer.length;
      return escaped && !raw ? unescaped(text.slice(start, at)) : text.slice(start, at);
    }
  }
  throw CUT;
}

/** An unknown escape keeps its backslash, as in Python, so that a regular expression survives. */
function unescaped(text: string): string {
  // Joining a piece for each escape is too slow for a large file.
  const units = new Uint16Array(text.length);
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    let meaning = code === BACKSLASH ? ESCAPES.get(text.charAt(at + 1)) : undefined;
    CODE_POINT.lastIndex = at + 1;
    if (meaning !== undefined) at++;
    else if (code === BACKSLASH && CODE_POINT.test(text)) {
      meaning = String.fromCodePoint(Number.parseInt(text.slice(at + 2, CODE_POINT.lastIndex), 16));
      at = CODE_POINT.lastIndex - 1;
    }
    if (meaning === undefined) units[length++] = code;
    else for (let index = 0; index < meaning.length; index++) units[length++] = meaning.charCodeAt(index);
  }
  return Buffer.from(units.buffer, 0, length * 2).toString("utf16le");
}
