// Finds the step in a reply, in one pass. The rules:
// 1. The first action or answer wins, and what follows it is not read.
// 2. An action starts at an `Action:` label, at a template's tag, or at a JSON call that begins a line.
// 3. Reasoning between <think> tags is skipped. A label in a code fence or after a full stop, a tag
//    in the middle of a thought, and a call with no label that ends a line, count only if the reply has no other step.
//    A fence under `Observation:` never counts.
// 4. Whatever was opened must be closed. Nothing is completed, and no name is guessed.

import { isObject, type Json } from "../../core/json.ts";
import { FENCE_SOURCE, fenceAfter } from "../../text/fence.ts";
import { attempt, CUT, Cursor, Unreadable } from "../reading/cursor.ts";
import { readLiteral } from "../reading/literal.ts";
import { splitReasoning, withoutEndTokens } from "../reading/reasoning.ts";
import type { ReadCall, Toolbox } from "../reading/toolbox.ts";
import { readAction, readKnownName } from "./action.ts";
import { readAnswer } from "./answer.ts";
import { findLabel, LABEL_SOURCE, type Label, labelOf, MAX_MARKS } from "./labels.ts";
import { callsIn, OBJECT_SOURCE, readTagged, TAG_SOURCE } from "./tagged.ts";

const MARK = new RegExp(
  [
    LABEL_SOURCE,
    FENCE_SOURCE,
    "(?<think>^ {0,8}<think>|<think>$)",
    "(?<response><tool_response>)",
    `(?<tag>(?<!\`)(?:${TAG_SOURCE}))`,
    `^[ \\t]{0,16}(?:\`{3}(?:json)? ?)?(?=(?<object>${OBJECT_SOURCE}))`,
    "^(?=(?<bare>[\\w.*`-]{1,80}[([（【]))",
    `(?=(?<inline>${OBJECT_SOURCE}))`,
    "(?<=[.!?] |。)(?<runOn>action|行动|final answer|最终答案)[:：]",
  ].join("|"),
  "gim",
);
const ANOTHER_TAG = new RegExp(`\\s*(?=${TAG_SOURCE})`, "iy");
const NAMED_TOOL = /["']?(?:action|name|tool|tool_name)["']?\s{0,4}:\s{0,4}["']([^"'\n]{1,200})/;

export type Outcome = { calls: ReadCall[] } | { answer: string } | { fault: string; tool?: string };

export type Found = Outcome & {
  form: "label" | "tag" | "object" | "bare";
  start: number;
  end: number;
  /** Whether it stands in a code fence. */
  fenced: boolean;
  thought?: string;
};

export interface Scanned {
  /** The reply without its reasoning. The places in `step` refer to this. */
  text: string;
  reasoning: string;
  step: Found | undefined;
}

export function scanReply(reply: string, toolbox: Toolbox): Scanned {
  const whole = withoutEndTokens(reply.includes("\r") ? reply.split("\r\n").join("\n").split("\r").join("\n") : reply);
  const { text, reasoning, lone } = splitReasoning(whole);
  if (lone !== undefined) {
    // The tag may be part of an argument, also of one that was cut short.
    const step = scan(whole, toolbox);
    const fault = step && ("calls" in step ? step.calls[0]?.fault : "fault" in step && step.fault);
    const spansTag = step && !("answer" in step) && step.start < lone && (step.end > lone || fault === CUT.fault);
    if (spansTag) return { text: whole, reasoning: "", step };
  }
  return { text, reasoning, step: scan(text, toolbox) };
}

function scan(text: string, toolbox: Toolbox): Found | undefined {
  const cursor = new Cursor(text);
  let fence = { open: "", start: 0 };
  let observationBody = -1;
  let thoughtEnd = -1;
  let mentioned: Found | undefined;
  /** The first step that falls under rule 3, and where its text ends. */
  let fallback: { at: number; label?: Label; end?: number } | undefined;

  for (let marks = 0; marks < MAX_MARKS; marks++) {
    const match = cursor.take(MARK);
    if (!match?.groups) break;
    const { groups, index: start } = match;
    const label = labelOf(match);
    const isQuoted = fence.open !== "" && fence.start === observationBody;
    let found: Found | undefined;
    if (groups.fence) {
      const open = fenceAfter(fence.open, groups);
      // An answer may have fences of its own inside the one around it.
      if (fence.open && !open && fallback?.label && fallback.at > fence.start)
        fallback.end ??= fallback.label.kind === "answer" ? text.lastIndexOf(fence.open) : start;
      if (open !== fence.open) fence = { open, start };
    } else if (isQuoted) cursor.at++;
    else if (groups.think) cursor.at = endOf(text, "</think>", start);
    else if (groups.response) cursor.at = endOf(text, "</tool_response>", start);
    else if (label?.kind === "thought") thoughtEnd = endOf(text, "\n", start);
    else if (label?.kind === "observation" && !fence.open) {
      if (fallback || mentioned) break;
      observationBody = label.end + 1;
    } else if (label?.kind === "action" || label?.kind === "answer") {
      if (fence.open) fallback ??= { at: start, label };
      else found = readLabelled(cursor, label, toolbox);
    } else if (groups.tag && mentioned && start < thoughtEnd) cursor.at = thoughtEnd;
    else if (groups.tag) found = readTags(new Cursor(text, start), toolbox);
    else if (groups.object) found = readObject(cursor, toolbox);
    else if (groups.runOn) {
      const kind = /^[a行]/i.test(groups.runOn) ? "action" : "answer";
      fallback ??= { at: start, label: { kind, start, end: cursor.at, style: "", unclosed: "" } };
    } else if (groups.bare || groups.inline) {
      if (groups.inline || readKnownName(new Cursor(text, start), toolbox)) fallback ??= { at: start };
      cursor.at++;
    }
    if (found?.form === "tag" && found.end < thoughtEnd && /^[ ,]+\p{L}/u.test(text.slice(found.end, found.end + 8))) {
      mentioned = found;
      cursor.at = found.end;
    } else if (found) return { ...found, start: fence.open ? fence.start : start, fenced: fence.open !== "" };
  }
  return (
    mentioned ??
    (fallback && readFallback(new Cursor(text.slice(0, fallback.end), fallback.at), fallback.label, toolbox))
  );
}

function endOf(text: string, closer: string, from: number): number {
  const at = text.indexOf(closer, from);
  return at < 0 ? text.length : at + closer.length;
}

function readFallback(cursor: Cursor, label: Label | undefined, toolbox: Toolbox): Found | undefined {
  if (label) {
    const found = readLabelled(cursor, label, toolbox);
    return found && { ...found, fenced: true };
  }
  const found = located(/[[{]/.test(cursor.next) ? "object" : "bare", cursor, () => readAction(cursor, toolbox));
  return found && "calls" in found && cursor.peek(/[*`.]{0,3}[^\S\n]*(?:\n|$)/y) ? found : undefined;
}

function readLabelled(cursor: Cursor, label: Label, toolbox: Toolbox): Found | undefined {
  const { start } = label;
  cursor.at = label.end;
  if (label.kind === "answer")
    return { ...readAnswer(cursor, label), form: "label", start, end: cursor.at, fenced: false };
  const found = located("label", cursor, () => readAction(cursor, toolbox));
  if (found) cursor.skip(/[*`]{1,3}/y);
  return found && { ...found, start, end: cursor.at };
}

/** Tags that follow one another directly are several calls of one step. */
function readTags(cursor: Cursor, toolbox: Toolbox): Found | undefined {
  return located("tag", cursor, () => {
    const calls = readTagged(cursor, toolbox);
    while (calls.length < MAX_MARKS && !calls.at(-1)?.fault && cursor.skip(ANOTHER_TAG)) {
      const more = attempt(() => readTagged(cursor, toolbox));
      if (more instanceof Unreadable) break;
      calls.push(...more);
    }
    return calls;
  });
}

/** JSON that is no call is skipped, so nothing in its strings can be taken for a step. */
function readObject(cursor: Cursor, toolbox: Toolbox): Found | undefined {
  const start = cursor.at;
  const value = attempt((): Json => readLiteral(cursor));
  if (value instanceof Unreadable) {
    const tool = NAMED_TOOL.exec(cursor.text.slice(start, start + 2000))?.[1];
    return { fault: value.fault, tool, form: "object", start, end: cursor.text.length, fenced: false };
  }
  const calls = callsIn(value, toolbox);
  if (calls.length > 0) cursor.skip(/\s*`{3,99}(?!\w)/y);
  const found = located("object", cursor, () => calls);
  return found && isObject(value) && typeof value.thought === "string" ? { ...found, thought: value.thought } : found;
}

function located(form: Found["form"], cursor: Cursor, read: () => ReadCall[]): Found | undefined {
  const start = cursor.at;
  const calls = attempt(read);
  const place = { form, start, end: cursor.at, fenced: false };
  if (calls instanceof Unreadable) return { ...place, fault: calls.fault };
  return calls.length > 0 ? { ...place, calls } : undefined;
}

/** What the model wrote before its step: the text under `Thought:`, or else all of it. */
export function thoughtOf({ text, step }: Scanned): string {
  if (step?.thought !== undefined) return step.thought;
  const before = text.slice(0, step?.start);
  const label = findLabel(before, 0, "thought");
  const from = label?.end ?? 0;
  return before.slice(from, findLabel(before, from)?.start).trim();
}
