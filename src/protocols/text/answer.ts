import { CUT, type Cursor } from "../reading/cursor.ts";
import { FENCE_SOURCE, fenceAfter, LABEL_SOURCE, type Label, labelOf, MAX_MARKS } from "./labels.ts";

const LABEL_OR_FENCE = new RegExp(`${LABEL_SOURCE}|${FENCE_SOURCE}`, "gim");

/**
 * An answer runs to the next label outside a code fence. That label must be plain, or styled like the answer's own:
 * a bullet or a heading named "Action" is part of the answer.
 */
export function readAnswer(cursor: Cursor, own: Label): { answer: string } | { fault: string } {
  const { text } = cursor;
  let fence = cursor.take(/[^\S\n]*(`{3,99})[^`\n]*\n/y)?.[1] ?? "";
  let quotesAStep = false;
  let end = text.length;
  for (let marks = 0; marks < MAX_MARKS; marks++) {
    const match = cursor.take(LABEL_OR_FENCE);
    if (!match?.groups) break;
    const label = labelOf(match);
    if (match.groups.fence) fence = fenceAfter(fence, match.groups);
    else if (label && fence) quotesAStep = true;
    else if (
      label &&
      (label.style === "" || label.style === own.style || (label.kind === "observation" && label.style === "**"))
    ) {
      end = label.start;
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
