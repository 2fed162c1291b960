// A label is a known word at the start of a line, with any Markdown around it. In a sentence it is only a word.
import type { Cursor } from "../reading/cursor.ts";

const GAP = "[ \\t\\u00a0\\u202f\\u3000\\u200b\\ufeff]";
const NUMBER = `(?:${GAP}{0,2}#?\\d{1,4})?`;
const WORDS = {
  input: `action${NUMBER}(?:${GAP}{0,2}|[_-])input|(?:行动|动作|操作|行動|動作)(?:输入|輸入|参数)`,
  action: "action|行动|动作|操作|行動|動作",
  answer: `final(?:${GAP}{0,2}|[_-])answer|最[终終](?:答案|回答)`,
  thought: "thought|思考|想法|思路",
  observation: "observation|[观觀][察测](?:[结結]果)?",
  question: "question|问题|問題",
};

export type LabelKind = keyof typeof WORDS;
const KINDS = Object.keys(WORDS) as LabelKind[];

// Every repeat is bounded, so a failed match costs a fixed amount. A heading or a bold line needs no colon.
const NAMED = `(?:${KINDS.map((kind) => `(?<${kind}>${WORDS[kind]})`).join("|")})${NUMBER}`;
const LEAD = `(?<lead>${GAP}{0,16}(?:#{1,6}${GAP}?|(?:[-*+•]|\\d{1,3}[.)])${GAP}{1,4})?)`;
const COLON = `(?<shut>\\k<bold>)?${GAP}{0,3}(?:(?<colon>[:：])(?<shutLate>\\k<bold>)?|$)`;
export const LABEL_SOURCE = `^${LEAD}(?<bold>[*_]{1,3}|\`)?${NAMED}${COLON}`;

const LABEL_HERE = new RegExp(LABEL_SOURCE, "imy");
const LABEL_AHEAD = new RegExp(LABEL_SOURCE, "gim");
export const INLINE_INPUT = new RegExp(`[,;]?${GAP}{0,4}[*_]{0,2}(?:${WORDS.input})[*_]{0,2}[:：](?:\\*\\*)?`, "iy");

export interface Label {
  kind: LabelKind;
  start: number;
  end: number;
  /** Its Markdown, without the numbers. */
  style: string;
  /** Emphasis that is closed only after the label's text, as in `**Final Answer: 42**`. */
  unclosed: string;
}

export function labelOf(match: RegExpExecArray | null): Label | undefined {
  if (!match?.groups) return undefined;
  const { groups, index: start } = match;
  const { lead = "", bold = "", shut, shutLate, colon } = groups;
  if (!colon && !bold && !lead.includes("#")) return undefined;
  const kind = KINDS.find((candidate) => groups[candidate] !== undefined);
  const style = lead.replace(/\d/g, "") + bold;
  return kind && { kind, start, end: start + match[0].length, style, unclosed: shut || shutLate ? "" : bold };
}

/** The label that comes next, if only white space stands before it. */
export function labelNext(cursor: Cursor): Label | undefined {
  const from = cursor.at;
  cursor.skipSpace();
  cursor.at = cursor.text.lastIndexOf("\n", cursor.at) + 1;
  const label = cursor.at >= from ? labelOf(cursor.peek(LABEL_HERE)) : undefined;
  cursor.at = from;
  return label;
}

/** The first label from `from` on, of any kind or of the one given. */
export function findLabel(text: string, from: number, kind?: LabelKind): Label | undefined {
  LABEL_AHEAD.lastIndex = from;
  for (let looked = 0; looked < MAX_MARKS; looked++) {
    const match = LABEL_AHEAD.exec(text);
    if (!match) break;
    const label = labelOf(match);
    if (label && (!kind || label.kind === kind)) return label;
  }
  return undefined;
}

/** How many labels, fences and tags are looked at. No reply that holds a step comes near it. */
export const MAX_MARKS = 2000;
