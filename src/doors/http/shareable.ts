// What an export leaves out is taken from the data, not hidden by the page.

import type { Reply } from "../../core/contracts/model.ts";
import type { Ending, RunEvent } from "../../core/record/events.ts";

const LEFT_OUT = "(left out with the reasoning)";

/** The caller's notes and the plugins' bookkeeping name files and machines, and the page has no use for them. */
export function withoutLocalNotes(event: RunEvent): RunEvent {
  if (event.type === "start") return { ...event, meta: undefined };
  if (event.type !== "verdict" || event.verdict.kind !== "mark") return event;
  return { ...event, verdict: { ...event.verdict, data: null } };
}

const firstLine = (text: string): string => text.split("\n", 1)[0] ?? "";
const bare = ({ stop, usage }: Reply): Reply => ({ text: "", stop, usage });

/** Faults, flags and summaries go too, since any of them may quote a thought. */
export function withoutReasoning(event: RunEvent): RunEvent {
  switch (event.type) {
    // After its first line, a child's task may hold another child's steps, as a critic's does.
    case "start":
      return event.parent ? { ...event, task: firstLine(event.task) } : event;
    case "child":
      return { ...event, task: firstLine(event.task) };
    case "step":
      return { ...event, thought: "", said: undefined, reply: bare(event.reply), fault: event.fault && LEFT_OUT };
    case "aside":
      return { ...event, request: "", reply: bare(event.reply) };
    case "verdict":
      if (event.verdict.kind === "mark" || !["flag", "ask", "reject", "summary"].includes(event.verdict.kind))
        return event;
      return { ...event, verdict: { ...event.verdict, text: LEFT_OUT } };
    case "end":
      return { ...event, ending: plainEnding(event.ending) };
    default:
      return event;
  }
}

function plainEnding(ending: Ending): Ending {
  if (ending.status === "paused") {
    return { ...ending, pending: ending.pending.map((call) => ({ ...call, thought: undefined, flags: undefined })) };
  }
  if (ending.status === "failed" && ending.error.code === "unusable-replies") {
    return { ...ending, report: "", error: { ...ending.error, message: "The model's replies could not be used." } };
  }
  // After its first line, a report may hold the model's own account.
  return ending.status === "done" ? ending : { ...ending, report: firstLine(ending.report) };
}
