// One reader for every list of arguments: in parentheses, in brackets, or after `Action Input:`.
import { isObject, type Json } from "../../core/json.ts";
import { attempt, CUT, Cursor, Unreadable } from "../reading/cursor.ts";
import { newBudget, parseLiteral, readLiteral, readString, STRING_START } from "../reading/literal.ts";
import { FINISH, type Signature } from "../reading/toolbox.ts";
import { type Shape, typed, typedBare } from "../reading/typing.ts";
import { findLabel } from "./labels.ts";

/** `open` has no closer: it ends at the next label, or with the text. */
export type Enclosure = "parentheses" | "brackets" | "open";

const PAIRS = { parentheses: ["(（", ")）"], brackets: ["[【［", "]】］"], open: ["", ""] } as const;
const MAX_ARGUMENTS = 500;
const KEYWORD = /\s{0,40}([\p{L}_$][\p{L}\p{N}_$.-]{0,99})[^\S\n]{0,8}([=＝](?!=)|[:：])/uy;
const QUOTED_KEYWORD = /\s{0,8}[=:]/y;
const LITERAL_START = /\s{0,40}(?:["'“‘[{]|[-+]?\d|(?:true|false)\b)/iy;
const LINE_END = /[*`.。;]{0,3}[^\S\n]*(?:\n|$|<)/y;
/** What a stop sequence leaves behind, or a server that writes on past the end of the turn. */
const TURN_END =
  /\nObserv(?:ation)?$|\nPAUSE(?:\n|$)|<\/think>(?! )|<\/?tool_(?:call|response)>|<\|\w{1,30}\|>(?=\n|<\|)/;
/** By character code: whether it can end bare text, or nest in it. */
const IS_SYNTAX = new Uint8Array(0x10000);
for (const char of "()（）[]【】［］,，\n") IS_SYNTAX[char.charCodeAt(0)] = 1;
const NOTHING = /^(?:none|null|n\/a|无|\(\)|\(none\))$/i;

interface Argument {
  name?: string;
  value: Json;
  /** Set if it had no quotes, and is still to be typed. */
  bare?: true;
}

/** Starts after the opener, and ends after the closer. */
export function readArguments(cursor: Cursor, tool: Signature, enclosure: Enclosure): Json {
  return inputFrom(new ArgumentList(cursor, tool, enclosure).read(), tool);
}

class ArgumentList {
  readonly #cursor: Cursor;
  readonly #tool: Signature;
  readonly #enclosure: Enclosure;
  readonly #names: string[];
  readonly #found: Argument[] = [];
  readonly #budget = newBudget();
  /** Set for the text of an answer, in which most punctuation is content. */
  readonly #isAnswer: boolean;
  #limitAt = -1;

  constructor(cursor: Cursor, tool: Signature, enclosure: Enclosure) {
    this.#cursor = cursor;
    this.#tool = tool;
    this.#enclosure = enclosure;
    this.#names = tool.shape.names;
    this.#isAnswer = tool.name === FINISH && tool.shape.field("answer").types.has("string");
  }

  read(): Argument[] {
    const cursor = this.#cursor;
    if (this.#enclosure === "parentheses") cursor.skip(/\*\*(?=\{)/y); // Python's way to spread an object.
    while (this.#found.length < MAX_ARGUMENTS) {
      if (this.#ends()) return this.#found;
      this.#found.push(this.#readArgument());
      const end = cursor.at;
      const after = cursor.skipSpace();
      if (after === ",") cursor.at++;
      else if (this.#enclosure === "open" && !this.#keywordAt(cursor.at)) {
        cursor.at = end;
        return this.#found;
      }
    }
    throw new Unreadable(`The call has more than ${MAX_ARGUMENTS} arguments, so nothing ran.`);
  }

  #ends(): boolean {
    const cursor = this.#cursor;
    const limit = this.#limit();
    const next = cursor.skipSpace();
    if (this.#enclosure === "open") return cursor.at >= limit;
    if (!next) throw CUT;
    if (!this.#closes(next)) return false;
    cursor.at++;
    if (this.#found.at(-1)?.bare) this.#refuseEarlyCloser();
    return true;
  }

  #closes(char: string): boolean {
    return char !== "" && PAIRS[this.#enclosure][1].includes(char);
  }

  /** Text without quotes never runs past a label. */
  #limit(): number {
    const { text, at } = this.#cursor;
    if (this.#limitAt >= at) return this.#limitAt;
    const label = this.#isAnswer && this.#enclosure !== "open" ? undefined : findLabel(text, at);
    const limit = label?.start ?? text.length;
    const turnEnd = this.#enclosure === "open" ? text.slice(at, limit).search(TURN_END) : -1;
    this.#limitAt = turnEnd < 0 ? limit : at + turnEnd;
    return this.#limitAt;
  }

  /** In `calculate(1 + 2) * 3` or `search(a :) b)`, the closer is not the end of what was meant. */
  #refuseEarlyCloser(): void {
    const { text, at } = this.#cursor;
    const [rest = ""] = text.slice(at, at + 400).split("\n");
    const [opener, closer] = PAIRS[this.#enclosure].map((chars) => rest.indexOf(chars.charAt(0))) as [number, number];
    if (/^\s*(?:[-+*/^%×÷]|\*\*)\s*[\d(]/.test(rest) || (closer >= 0 && (opener < 0 || opener > closer))) {
      throw this.#cursor.expected("the end of the call (put its text in quotes)");
    }
  }

  /** `name=` or `name:`, where that is not just text, as it is in `search[E=mc2]` or `search(site:example.org)`. */
  #keywordAt(at: number): { name: string; isCode: boolean; end: number } | undefined {
    const probe = new Cursor(this.#cursor.text, at);
    const [, name, sign = ""] = probe.take(KEYWORD) ?? [];
    if (name === undefined) return undefined;
    const keyword = { name, isCode: "=＝".includes(sign), end: probe.at };
    const isQuoted = /["']/.test(probe.next);
    if (this.#isAnswer && !isQuoted) return name === "answer" && this.#enclosure !== "brackets" ? keyword : undefined;
    if (this.#tool.shape.has(name) || this.#found.some((found) => found.name && !found.bare)) return keyword;
    return keyword.isCode && (isQuoted || this.#enclosure === "parentheses" || this.#found.length > 0)
      ? keyword
      : undefined;
  }

  #readArgument(): Argument {
    const cursor = this.#cursor;
    const keyword = this.#keywordAt(cursor.at);
    if (keyword) {
      cursor.at = keyword.end;
      return { name: keyword.name, ...this.#readValue(keyword.name, keyword.isCode) };
    }
    const start = cursor.at;
    const name = this.#enclosure === "brackets" ? undefined : readString(cursor);
    const isName = name !== undefined && (this.#tool.shape.has(name) || cursor.next === "=");
    if (isName && cursor.skip(QUOTED_KEYWORD)) return { name, ...this.#readValue(name, true) };
    cursor.at = start;
    return this.#readValue(undefined, false);
  }

  /** After `name=`, a number or a word like `True` is a literal. Anywhere else it is bare text. */
  #readValue(name: string | undefined, isCode: boolean): Argument {
    const first = this.#cursor.skipSpace();
    const isLeading = name === undefined && this.#found.length === 0;
    const isProse = isLeading && this.#tool.shape.field(this.#names[0] ?? "").types.has("string");
    const enclosed = this.#readEnclosed(first, isProse);
    if (enclosed !== undefined) return { value: enclosed };

    const text = this.#readBare(name === undefined);
    const literal = isCode && !this.#isAnswer && first !== "(" ? parseLiteral(text) : undefined;
    return literal === undefined || literal instanceof Unreadable ? { value: text, bare: true } : { value: literal };
  }

  /** A string, a list or an object. Prose may only begin like one, as `"salt marsh" cost` does, and then gives nothing. */
  #readEnclosed(first: string, isProse: boolean): Json | undefined {
    const cursor = this.#cursor;
    const start = cursor.at;
    const inBrackets = this.#enclosure === "brackets";
    if (first !== "{" && first !== "[" && !cursor.peek(STRING_START)) return undefined;
    if (isProse && inBrackets && (first === "[" || this.#isAnswer)) return undefined;

    const isJson = first === "{" && (!inBrackets || cursor.text.slice(start, start + 60).includes(":"));
    const value = attempt(() => readLiteral(cursor, this.#budget));
    const isRead = !(value instanceof Unreadable);
    if (isRead && (this.#endsValue(isProse) || (isJson && this.#enclosure === "open"))) return value;
    // An open quote means a cut, except in brackets, which show the end by themselves.
    if (!isProse || isJson || (value === CUT && !inBrackets))
      throw isRead ? cursor.expected('"," or the end of the call') : value;
    cursor.at = start;
    return undefined;
  }

  #endsValue(isProse: boolean): boolean {
    const cursor = this.#cursor;
    const end = cursor.at;
    const endsLine = this.#enclosure === "open" && cursor.peek(LINE_END) !== null;
    const after = cursor.skipSpace();
    const isList =
      after === "," && (!isProse || this.#enclosure === "parentheses" || this.#commaSeparates(cursor.at, true));
    cursor.at = end;
    return endsLine || isList || this.#closes(after);
  }

  /** A comma separates two values only if a name follows, or there is room for another value and it looks like one. */
  #commaSeparates(at: number, isPositional: boolean): boolean {
    const { text } = this.#cursor;
    if (this.#keywordAt(at + 1) || (!isPositional && /^ ?["']/.test(text.slice(at + 1, at + 3)))) return true;
    const slot = isPositional ? this.#names[this.#found.length + 1] : undefined;
    LITERAL_START.lastIndex = at + 1;
    return slot !== undefined && (this.#tool.shape.requires(slot) || LITERAL_START.test(text));
  }

  #readBare(isPositional: boolean): string {
    const cursor = this.#cursor;
    const { text, at: start } = cursor;
    const limit = this.#limit();
    const [openers, closers] = this.#enclosure === "open" ? PAIRS.parentheses : PAIRS[this.#enclosure];
    let depth = 0;
    let parts = MAX_ARGUMENTS;
    let at = start;
    for (; at < limit; at++) {
      if (!IS_SYNTAX[text.charCodeAt(at)]) continue;
      const char = text.charAt(at);
      if (openers.includes(char)) depth++;
      else if (closers.includes(char) && depth > 0) depth--;
      else if (depth > 0) continue;
      else if (this.#closes(char)) break;
      else if ((char === "," || char === "，") && parts-- > 0 && this.#commaSeparates(at, isPositional)) break;
      else if (char === "\n" && !isPositional && parts-- > 0 && this.#keywordAt(at)) break;
    }
    if (at >= limit && this.#enclosure !== "open") throw CUT;
    cursor.at = at;
    const bare = text.slice(start, at).trim();
    return this.#enclosure === "parentheses" && bare.endsWith(",") ? bare.slice(0, -1) : bare;
  }
}

function inputFrom(found: Argument[], tool: Signature): Json {
  const { shape, name: toolName } = tool;
  const [only] = found;
  if (only && found.length === 1 && only.name === undefined) return inputFromValue(only.value, tool, only.bare);
  const { names } = shape;
  const fields = new Map<string, Json>();
  for (const [index, { name = names[index], value, bare }] of found.entries()) {
    if (name === undefined) throw tooMany(tool);
    if (fields.has(name))
      throw new Unreadable(`${toolName} was given "${name}" twice, so nothing ran. Name each argument.`);
    fields.set(name, bare ? typedBare(String(value), shape.field(name)) : value);
  }
  return typed(Object.fromEntries(fields), shape);
}

/** One value without a name: the whole input, or else its first field. */
export function inputFromValue(value: Json, tool: Signature, bare = false): Json {
  const { shape } = tool;
  const [first] = shape.names;
  const isOptional = first === undefined || !shape.requires(first);
  if (value === null || (isOptional && (value === "" || (bare && NOTHING.test(String(value)))))) return {};
  const decoded = typeof value === "string" && value.startsWith("{") ? parseLiteral(value) : value;
  if (decoded instanceof Unreadable) {
    if (shape.has(/^\{\s*["']([^"']*)/.exec(String(value))?.[1] ?? "")) throw decoded;
  } else if (isObject(decoded)) {
    const isField = decoded !== value || tool.name === FINISH || shape.field(first ?? "").types.has("object");
    if (first === undefined || !isField || namesAField(decoded, shape)) return typed(decoded, shape);
  }
  if (first === undefined) throw tooMany(tool);
  return typed({ [first]: bare ? typedBare(String(value), shape.field(first)) : value }, shape);
}

function namesAField(value: object, shape: Shape): boolean {
  return shape.names.some((name) => Object.hasOwn(value, name));
}

function tooMany({ name, shape }: Signature): Unreadable {
  const takes = shape.names.length > 0 ? `only ${shape.names.join(", ")}` : "no arguments";
  return new Unreadable(
    `${name} takes ${takes}, so nothing ran. Write ${name}(${shape.names.map((key) => `${key}=…`).join(", ")}).`,
  );
}
