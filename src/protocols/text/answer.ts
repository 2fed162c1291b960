import { FENCE_SOURCE, fenceAfter } from "../../text/fence.ts";
import { CUT, type Cursor } from "../reading/cursor.ts";
import { LABEL_SOURCE, type Label, labelOf, MAX_MARKS } from "./labels.ts";

/** A call or reasoning on a line of its own, or the next turn from a server that wrote on. */
const TEMPLATE_SOURCE = "(?<template>^(?:<tool_call>(?=\\s{0,8}[{<])|<think>)|<\\|\\w{1,30}\\|>(?=\\n?<\\|))";
const LABEL_OR_FENCE = new RegExp(`${LABEL_SOURCE}|${FENCE_SOURCE}|${TEMPLATE_SOURCE}`, "gim");

/** A bullet or a heading named "Action" is part of the answer, unless the answer's own label has that style. */
function endsAnswer({ kind, style }: Label, own: Label): boolean {
  return style === "" || style === own.style || (style === "**" && (kind === "observation" || kind === "thought"));
}

/** An answer runs to the next label outside a code fence. */
export function readAnswer(cursor: Cursor, own: Label): { answer: string } | { fault: string } {
  const { text } = cursor;
  const answerStart = cursor.at + (cursor.peek(/\s*/y)?.[0].length ?? 0);
  let fence = cursor.take(/[^\S\n]*(`{3,99})[^`\n]*\n/y)?.[1] ?? "";
  let quotesAStep = false;
  let end = text.length;
  for (let marks = 0; marks < MAX_MARKS; marks++) {
    const match = cursor.take(LABEL_OR_FENCE);
    if (!match?.groups) break;
    const label = labelOf(match);
    if (match.groups.fence) fence = fenceAfter(fence, match.groups);
    else if (label && fence) quotesAStep = true;
    else if (label ? endsAnswer(label, own) : match.groups.template && !fence && match.index > answerStart) {
      end = match.index;
      break;
    }
  }
  cursor.at = end;
  // Our own stop sequence cuts an answer that quotes an observation.
  if (fence && quotesAStep) return { fault: CUT.fault };
  const written = text.slice(own.end, end).trim();
  const answer = own.unclosed ? written.replace(own.unclosed, "").trim() : written;
  return answer ? { answer } : { fault: "The Final Answer is empty. Write the answer after it." };
}
