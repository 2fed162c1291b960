// What follows `Action:`: a tool's name, and its arguments in one of the ways that models write them.
import type { Json } from "../../core/json.ts";
import { CUT, Cursor, Unreadable } from "../reading/cursor.ts";
import { readLiteral } from "../reading/literal.ts";
import { callOf, FINISH, type ReadCall, type Signature, type Toolbox } from "../reading/toolbox.ts";
import { inputFromValue, readArguments } from "./arguments.ts";
import { INLINE_INPUT, labelNext } from "./labels.ts";
import { readTagged, TAG_SOURCE } from "./tagged.ts";

const FENCE_OPENER = /(`{3,99}|~{3,99})(?:[\w+-]{0,20}[^\S\n]{0,8}\n|json(?= ?\{))?/y;
const FENCE_CLOSER = /\s*[`~]{3,99}/y;
const TAGGED = new RegExp(`\\{|\\[\\s{0,40}\\{|${TAG_SOURCE}`, "iy");
const DECORATION = /[*_`"'“[]/;
const AFTER_NAME = /[*_`"'”\]]{0,8}[^\S\n]{0,8}/y;
const NAME_END = /[([{（【［:："']|[.。]?(?:\n|$)/y;
const ANY_NAME = /[^\n([{（【［:：]{0,200}/y;
const NO_TOOL =
  /^(?:|-+|null|nothing|(?:none|n\/?a|no (?:action|tools?)|not (?:needed|required|applicable))\b.*|无.*|不需要.*)\.?$/i;
const NO_TOOL_AHEAD = /[(（](?:none|no |n\/a|无)/iy;
const MAX_DECORATION = 6;

/** Gives no calls where the model says that it takes no action. */
export function readAction(cursor: Cursor, toolbox: Toolbox): ReadCall[] {
  if (labelNext(cursor)) return [];
  cursor.skipSpace();
  const fenced = cursor.skip(FENCE_OPENER);
  cursor.skipSpace();
  if (cursor.peek(TAGGED)) return readTagged(cursor, toolbox);
  if (cursor.peek(NO_TOOL_AHEAD)) return [];
  const tool = readKnownName(cursor, toolbox) ?? toolbox.find(cursor.take(ANY_NAME)?.[0] ?? "");
  if (!tool.known && NO_TOOL.test(tool.name)) return [];
  if (tool.name === FINISH && labelNext(cursor)?.kind === "answer") return [];
  const call = callOf(tool, () => readInput(cursor, tool, fenced));
  if (fenced) cursor.skip(FENCE_CLOSER);
  return [call];
}

/** A name may hold any character, so the tools' own names are tried first, the longest before the others. */
export function readKnownName(cursor: Cursor, toolbox: Toolbox): Signature | undefined {
  const { text, at: start } = cursor;
  for (let from = start; from <= start + MAX_DECORATION; from++) {
    for (const spelling of toolbox.spellings) {
      const written = text.slice(from, from + spelling.length);
      if (written.toLowerCase() !== spelling) continue;
      cursor.at = from + spelling.length;
      cursor.skip(from > start ? AFTER_NAME : /[^\S\n]{0,8}\*{0,2}/y);
      if (cursor.peek(NAME_END) || cursor.peek(INLINE_INPUT)) return toolbox.find(written);
    }
    if (!DECORATION.test(text.charAt(from))) break;
  }
  cursor.at = start;
  return undefined;
}

function readInput(cursor: Cursor, tool: Signature, fenced: boolean): Json {
  const opener = cursor.next;
  if (/[([【]/.test(opener)) {
    const start = cursor.at++;
    const input = readArguments(cursor, tool, opener === "(" ? "parentheses" : "brackets");
    const wasEmpty = cursor.at - start === 2;
    return (wasEmpty ? readLabelledInput(cursor, tool) : undefined) ?? input;
  }
  cursor.skip(/[.。]/y);
  if (fenced) cursor.skip(FENCE_CLOSER);
  const labelled = readLabelledInput(cursor, tool);
  if (labelled !== undefined) return labelled;
  if (cursor.skip(/[:：]/y) || cursor.peek(/["']|\s*(?:\{|```json)/y)) return readOpen(cursor, tool);
  // A name alone may be a call that was cut short, unless there is nothing to give.
  if (tool.shape.names.length === 0) return {};
  throw new Unreadable(`The action has no arguments, so nothing ran. Write ${tool.name}(${tool.shape.names[0]}=…).`);
}

function readLabelledInput(cursor: Cursor, tool: Signature): Json | undefined {
  const label = labelNext(cursor);
  if (label?.kind !== "input") return cursor.skip(INLINE_INPUT) ? readOpen(cursor, tool) : undefined;
  cursor.at = label.end;
  if (!label.unclosed) return readOpen(cursor, tool);
  const [line = ""] = cursor.peek(/[^\n]*/y) ?? [];
  if (!line.trimEnd().endsWith(label.unclosed)) return readOpen(cursor, tool);
  cursor.at += line.length;
  return readOpen(new Cursor(line.trimEnd().slice(0, -label.unclosed.length)), tool);
}

/** The text after `Action Input:`, perhaps in a code fence or in backticks. */
function readOpen(cursor: Cursor, tool: Signature): Json {
  if (labelNext(cursor)) return {};
  if (!cursor.skipSpace() && tool.shape.names.length > 0) throw CUT;
  const fence = cursor.take(FENCE_OPENER)?.[1] ?? cursor.take(/`(?=[^`\n]*`[^\S\n]*(?:\n|$))|`(?=[^`\n]*$)/y)?.[0];
  if (!fence && cursor.next === "(" && tool.shape.names.length > 1) {
    cursor.at++;
    return readArguments(cursor, tool, "parentheses");
  }
  if (!fence) return readArguments(cursor, tool, "open");
  const start = cursor.at;
  if (cursor.skipSpace() === "{") {
    const value = readLiteral(cursor);
    cursor.skip(/\s*[`~]+/y);
    return inputFromValue(value, tool);
  }
  cursor.at = start;
  const inner = cursor.until(fence).trim();
  if (!inner && tool.shape.names.length > 0) throw CUT;
  return readArguments(new Cursor(inner), tool, "open");
}
