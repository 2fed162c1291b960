// What an export leaves out is taken from the data, not hidden by the page.

import type { Reply } from "../../core/contracts/model.ts";
import type { Call, Ending, RunEvent } from "../../core/record/events.ts";
import { REPORT_MARK } from "../../eval/report.ts";

const LEFT_OUT = "(left out with the reasoning)";
const QUOTING_FAILURES = ["unusable-replies", "bad-critique", "bad-plan"];

/** The caller's notes and the plugins' bookkeeping name files and machines, and the page has no use for them. */
export function withoutLocalNotes(event: RunEvent): RunEvent {
  if (event.type === "start") return { ...event, meta: undefined };
  if (event.type !== "verdict" || event.verdict.kind !== "mark") return event;
  return { ...event, verdict: { ...event.verdict, data: null } };
}

const firstLine = (text: string): string => text.split("\n", 1)[0] ?? "";
const bare = ({ stop, usage }: Reply): Reply => ({ text: "", stop, usage });

/** Faults, summaries and what guards said go too, since any of them may quote a thought. */
export function withoutReasoning(events: readonly RunEvent[]): RunEvent[] {
  const calls = events.flatMap((event) => ("calls" in event && event.calls) || []);
  const unread = new Set(calls.flatMap(({ callId, fault }) => (fault === undefined ? [] : callId)));
  const delegated = new Set(events.flatMap((event) => (event.type === "child" && event.callId) || []));
  const blocked = new Set(
    events.flatMap(
      (event) => (event.type === "verdict" && ["deny", "stop"].includes(event.verdict.kind) && event.callId) || [],
    ),
  );
  return events.map((event) => {
    if (event.type !== "observation") return plain(event);
    const { error, ms } = event.observation;
    // A member that gave no answer gives its report.
    const isReport = error !== undefined && delegated.has(event.callId);
    const mayQuote = isReport || unread.has(event.callId) || (error === "denied" && blocked.has(event.callId));
    return mayQuote ? { ...event, observation: { text: LEFT_OUT, error, ms } } : event;
  });
}

/** Of a call that could not be read, even the name and the input may be the text of a thought. */
const plainCall = (call: Call): Call =>
  call.fault === undefined ? call : { callId: call.callId, tool: "unread", input: {}, fault: LEFT_OUT };

function plain(event: RunEvent): RunEvent {
  switch (event.type) {
    // After its first line, a child's task may hold another child's steps, as a critic's does.
    case "start":
      return event.parent ? { ...event, task: firstLine(event.task) } : event;
    case "child":
      return { ...event, task: firstLine(event.task) };
    case "step":
      return {
        ...event,
        thought: "",
        said: undefined,
        reply: bare(event.reply),
        fault: event.fault && LEFT_OUT,
        calls: event.calls?.map(plainCall),
      };
    case "aside":
      return { ...event, request: "", reply: bare(event.reply) };
    case "mark":
      // An evaluation says why a run gave no answer in the words of its error, which may quote a reply.
      return event.name === REPORT_MARK
        ? JSON.parse(JSON.stringify(event, (key, value) => (key === "why" ? undefined : value)))
        : event;
    case "model-error":
      return event.request ? { ...event, request: LEFT_OUT } : event;
    case "verdict":
      if (!("text" in event.verdict) || event.verdict.kind === "mask") return event;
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
  if (ending.status === "failed" && QUOTING_FAILURES.includes(ending.error.code)) {
    return { ...ending, report: "", error: { ...ending.error, message: "The model's replies could not be used." } };
  }
  if (ending.status === "stopped" && ending.reason === "refused")
    return { ...ending, report: "The model refused the task." };
  // After its first line, a report may hold the model's own account.
  return ending.status === "done" ? ending : { ...ending, report: firstLine(ending.report) };
}
