// One reader for every list of arguments: in parentheses, in brackets, or after `Action Input:`.
import { isObject, type Json } from "../../core/json.ts";
import { attempt, CUT, type Cursor, Unreadable } from "../reading/cursor.ts";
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
const TURN_END = /\nObserv(?:ation)?$|<\/think>(?! )|<\/?tool_(?:call|response)>|<\|\w{1,30}\|>(?=\n|<\|)/;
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
  /** The answer as text, in which little is syntax. */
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

  /** Outside parentheses, or with a colon, a name must be the tool's own or be followed by a quote: else it is just text. */
  #keywordAt(at: number): RegExpExecArray | undefined {
    KEYWORD.lastIndex = at;
    const match = KEYWORD.exec(this.#cursor.text);
    if (match && this.#isAnswer) {
      const isQuoted = /["']/.test(this.#cursor.text.charAt(KEYWORD.lastIndex));
      if (!isQuoted && (match[1] !== "answer" || this.#enclosure === "brackets")) return undefined;
    }
    if (!match || this.#tool.shape.has(match[1] ?? "")) return match ?? undefined;
    if (/[:：]/.test(match[2] ?? "") && !this.#found.some(({ name, bare }) => name && !bare)) return undefined;
    const isQuoted = /["']/.test(this.#cursor.text.charAt(KEYWORD.lastIndex));
    return this.#enclosure === "parentheses" || isQuoted || this.#found.length > 0 ? match : undefined;
  }

  #readArgument(): Argument {
    const cursor = this.#cursor;
    const keyword = this.#keywordAt(cursor.at);
    if (keyword) {
      cursor.at += keyword[0].length;
      return { name: keyword[1], ...this.#readValue(keyword[1], !/[:：]/.test(keyword[2] ?? "")) };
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
    const cursor = this.#cursor;
    const first = cursor.skipSpace();
    const start = cursor.at;
    const isLeading = name === undefined && this.#found.length === 0;
    const { types } = this.#tool.shape.field(name ?? this.#names[this.#found.length] ?? "");
    const isProse = isLeading && types.has("string");
    const isVerbatim = isProse && this.#enclosure === "brackets" && (first === "[" || this.#isAnswer);
    if (!isVerbatim && (first === "{" || first === "[" || cursor.peek(STRING_START))) {
      const value = attempt(() => readLiteral(cursor, this.#budget));
      if (
        !(value instanceof Unreadable) &&
        (this.#endsValue(isProse) || (first === "{" && this.#enclosure === "open"))
      ) {
        return { value };
      }
      // A lone text may begin with a quote or a bracket, as in `"salt marsh" cost`. Brackets also show where it ends.
      const isJson =
        first === "{" && (this.#enclosure !== "brackets" || cursor.text.slice(start, start + 60).includes(":"));
      const mayBeText = isProse && !isJson && (value !== CUT || this.#enclosure === "brackets");
      if (!mayBeText) throw value instanceof Unreadable ? value : cursor.expected('"," or the end of the call');
      cursor.at = start;
    }
    const text = this.#readBare(name === undefined);
    const isLiteral = isCode && first !== "(" && !this.#isAnswer;
    const literal = isLiteral ? parseLiteral(text) : CUT;
    const isExact = !(literal instanceof Unreadable) && !/^-?\d{16}/.test(text);
    return isExact ? { value: literal } : { value: text, bare: true };
  }

  #endsValue(isProse: boolean): boolean {
    const cursor = this.#cursor;
    const end = cursor.at;
    const endsLine = this.#enclosure === "open" && cursor.peek(LINE_END) !== null;
    const after = cursor.skipSpace();
    const isList =
      after === "," && (!isProse || this.#enclosure === "parentheses" || this.#commaParts(cursor.at, true));
    cursor.at = end;
    return endsLine || isList || this.#closes(after);
  }

  /** A comma parts two values only if a name follows, or there is room for another value and it looks like one. */
  #commaParts(at: number, isPositional: boolean): boolean {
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
      const char = text.charAt(at);
      if (openers.includes(char)) depth++;
      else if (closers.includes(char) && depth > 0) depth--;
      else if (depth > 0) continue;
      else if (this.#closes(char)) break;
      else if ((char === "," || char === "，") && parts-- > 0 && this.#commaParts(at, isPositional)) break;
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
