// Each model family has markup of its own, and a server that does not know it leaves it in the text. No list of them
// stays complete, so markup is told from an answer by its shape. Every repeat here is bounded.
import { FENCE_SOURCE, fenceAfter } from "../../text/fence.ts";
import type { Signature, Toolbox } from "./toolbox.ts";

/** Markup opens or ends a reply, so of a longer one only this much of each end is looked at. */
const END_CHARS = 20_000;
const NEAR_CHARS = 200;
const MAX_NAMES = 100;
const FENCE = new RegExp(FENCE_SOURCE, "gm");
const CALL_FENCE = /^\s?(?:tool|function)/i;
const INLINE_CODE = /(`{1,2})[^`\n]{1,400}\1/g;

const TOKEN = String.raw`<(?:/? ?[|｜][^\s<>][^<>\n]{0,80}|[\w▁]{1,40}[|｜]|(?:start|end)_(?:of_turn|function_\w{1,20}))>`;
const CALL_WORD = String.raw`(?:(?:tool|function)[\W_]?(?:calls?|use|code|request)|(?:use|call|invoke)_\w{0,10}tool)`;
const CALL_TAG = String.raw`[<◁][\w:]{0,20}${CALL_WORD}\w{0,20}(?:[ =][^<>\n]{0,200})?[>▷]|\[\w{0,20}${CALL_WORD}\w{0,20}\]|<(?:\w{1,20}:)?(?:invoke name|function)=[^<>\n]{1,200}>`;
/** What follows a marker that is used. One that is only mentioned is followed by the rest of its sentence. */
const PAYLOAD = String.raw`(?:[ \t]{0,8}(?:[{[<]|$)|[^\s,.:;)"'”(]| [\w.-]{1,80}[{(])`;

const TEMPLATE = new RegExp(
  [
    `(?:^[ \\t]{0,8}|[^\\s("'“])${TOKEN}${PAYLOAD}`,
    `${TOKEN}[^\\s<]{0,80}\\s{0,8}(?:${TOKEN}|[{[])`,
    `^<think(?:ing)?>${PAYLOAD}`,
    // Gemma, gpt-oss and Kimi, where the server has taken the tokens out.
    String.raw`(?<![^])thought\n|\bcall:[\w.:-]{1,200}\{`,
    String.raw`\bto=(?:functions|browser|container)\.[\w.-]{1,200}[^\n{]{0,40}\s{0,8}\{`,
    String.raw`\bfunctions\.[\w.-]{1,80}:\d{1,4}\s{0,8}\{`,
  ].join("|"),
  "m",
);
const CALL = new RegExp(`(?:${CALL_TAG})${PAYLOAD}|^\`{3}(?:tool|function)`, "im");

const ADDRESS = /https?:\/\/[^\s"'<>]{1,2000}/g;
const WORD = /[\p{L}\p{N}_-]+/gu;
const TAG = /<[^<>]*>?/g;
/** Before a name: a list item, a heading or a table, or a sentence outside any tag. */
const PROSE_BEFORE = /^\s*(?:[-*+•#|]|\d+[.)])(?!.*[<{[])|(?:^|>)[^<>[{]*\p{L},? \S*\p{L} $/u;
const PROSE_BETWEEN = /\p{L},? (?!with\b)\p{L}|with \p{L}|[.!?]\s|description/u;
/** After a name that is a field of a record, its own value comes before the next field. */
const OWN_VALUE = /^(?:": ?|'?: )(?!["']?[\s{[(<])[^\n]*[,\n]/;
const ARGUMENTS =
  /\{\s{0,40}(?:\}|["']?[\w-]{1,64}["']?\s?[:=])|\((?:\)|["']|\s{0,8}[\w-]{1,64}\s?=)|(?:[A-Z]\w{1,10} )?\b(?:[Ii]nput|[Aa]rg(?:ument)?s|[Pp]aram(?:eter)?s)["']?[:=>]/;
const FIELD = /([\p{L}\p{N}_-]{1,64})["']?(?:[:=><]| \w{1,20}=)/gu;

/** Whether a reply holds a template's markup outside code, or anything in the shape of a call of `toolbox`. */
export function containsMarkup(reply: string, toolbox?: Toolbox): boolean {
  const prose = withoutFences(reply);
  const ends = prose.length > 2 * END_CHARS ? `${prose.slice(0, END_CHARS)} ${prose.slice(-END_CHARS)}` : prose;
  const text = ends.replace(INLINE_CODE, "code").trim();
  if (TEMPLATE.test(text) || CALL.test(text)) return true;
  return toolbox !== undefined && containsNamedCall(text.replace(ADDRESS, "link"), toolbox);
}

/** A fence quotes what is in it, unless it is one that models call tools in. */
function withoutFences(text: string): string {
  let kept = "";
  let from = 0;
  let open = "";
  for (const { 0: line, groups = {}, index } of text.matchAll(FENCE)) {
    if (!open) kept += `${text.slice(from, index)}${CALL_FENCE.test(groups.info ?? "") ? "```tool" : "Code."}`;
    open = fenceAfter(open, groups);
    if (!open) from = index + line.length;
  }
  return open ? kept : kept + text.slice(from);
}

/** Any markup at all: the name of a tool, then its arguments, with no sentence around or between them. */
function containsNamedCall(text: string, toolbox: Toolbox): boolean {
  const endsInProse = /[.!?。]$/.test(text);
  const firstBreak = text.search(/[.!?。]\s|\n\n|$/);
  let names = 0;
  for (const { 0: word, index } of text.matchAll(WORD)) {
    if (endsInProse && index > firstBreak) break;
    const tool = toolbox.named(word);
    if (!tool) continue;
    if (++names > MAX_NAMES) break;
    const before = text.slice(Math.max(0, index - NEAR_CHARS), index);
    if (PROSE_BEFORE.test(before.slice(before.lastIndexOf("\n") + 1))) continue;
    const after = text.slice(index + word.length, index + word.length + NEAR_CHARS);
    const at = argumentsAt(after, tool);
    const between = after.slice(0, at);
    if (at < after.length && !OWN_VALUE.test(between) && !PROSE_BETWEEN.test(word + between.replace(TAG, "<>")))
      return true;
  }
  return false;
}

function argumentsAt(text: string, { shape }: Signature): number {
  const field = [...text.matchAll(FIELD)].find(([, name = ""]) => shape.has(name));
  return Math.min(field?.index ?? text.length, ARGUMENTS.exec(text)?.index ?? text.length);
}
