// An older version ignores what it does not know. Where that would have it do the wrong thing, such as run a call
// with the input that a person replaced, the run is marked with a format that the older version refuses.

import type { EventBody } from "./events.ts";

const FORMAT_1_TYPES: ReadonlySet<string> = new Set([
  ...["start", "prompt", "fork", "message", "step", "aside", "model-error", "verdict", "ask", "decision", "action"],
  ...["observation", "check", "child", "child-end", "mark", "resume", "handoff", "end"],
]);
const FORMAT_1_PROTOCOLS: readonly string[] = ["text", "structured", "native", "thinking", "act"];

/** The oldest format that can hold these events. */
export const formatOf = (events: readonly EventBody[]): number => (events.every(fitsFormat1) ? 1 : 2);

function fitsFormat1(event: EventBody): boolean {
  switch (event.type) {
    case "start":
      return !event.attachments && !event.history;
    case "message":
      return !event.attachments;
    case "prompt":
      return FORMAT_1_PROTOCOLS.includes(event.prompt.protocol) && !event.prompt.deferred;
    case "ask":
      return event.why !== "question";
    case "decision":
      return event.decision.type !== "answer" && !("input" in event.decision);
    case "end":
      return event.ending.status !== "paused" || event.ending.pending.every(({ why }) => why !== "question");
    default:
      return FORMAT_1_TYPES.has(event.type);
  }
}
