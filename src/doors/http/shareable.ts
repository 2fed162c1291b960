// What an export leaves out is taken from the data, not hidden by the page.

import type { Reply } from "../../core/contracts/model.ts";
import { mapTexts } from "../../core/json.ts";
import type { Call, Ending, EventOf, Observation, RunEvent } from "../../core/record/events.ts";
import { REPORT_MARK } from "../../eval/report.ts";

const LEFT_OUT = "(left out with the reasoning)";
/** A quotation may be clipped, so a thought is known by this much of its start. */
const PREFIX_CHARS = 30;
/** Under a script's error stands the line of code that raised it. */
const LINE_OF_CODE = /\n\d+ \| .*/g;

/** The caller's notes and the plugins' bookkeeping name files and machines, and the page has no use for them. */
export function withoutLocalNotes(event: RunEvent): RunEvent {
  if (event.type === "start") return { ...event, meta: undefined };
  if (event.type !== "verdict" || event.verdict.kind !== "mark") return event;
  return { ...event, verdict: { ...event.verdict, data: null } };
}

const firstLine = (text: string): string => text.split("\n", 1)[0] ?? "";
const bare = ({ stop, usage }: Reply): Reply => ({ text: "", stop, usage });

type Unquote = (text: string) => string;

/** Leaves out any text that quotes a thought of these events. */
function unquoting(events: readonly RunEvent[]): Unquote {
  const thoughts = events.flatMap((event) => (event.type === "step" && event.thought) || []);
  const prefixes = [...new Set(thoughts.map((thought) => firstLine(thought).slice(0, PREFIX_CHARS)))];
  return (text) => (prefixes.some((prefix) => text.includes(prefix)) ? LEFT_OUT : text);
}

/**
 * For a run and its descendants together, since a child's words become its parent's. Text that often holds a
 * thought is always removed. Text from the user's own code, such as a check's evidence, is removed if it quotes one.
 */
export function withoutReasoning(runs: readonly (readonly RunEvent[])[]): RunEvent[][] {
  const unquote = unquoting(runs.flat());
  return runs.map((events) => {
    const tools = new Set(events.flatMap((event) => (event.type === "prompt" ? event.prompt.tools : [])).map(nameOf));
    const plainObservation = observationsOf(events, tools);
    let step: RunEvent[] = [];
    return events.map((event) => {
      if (event.type === "step") step = [event];
      if (event.type === "observation") return { ...event, observation: plainObservation(event, unquoting(step)) };
      const calls = "calls" in event && event.calls?.map((call) => plainCall(call, tools));
      return { ...plain(event, unquote), ...(calls && { calls }) };
    });
  });
}

const nameOf = ({ name }: { name: string }): string => name;

/** Even the name and the input of such a call may be the text of a thought. */
const isUnread = ({ fault, script, tool }: Call, tools: Set<string>): boolean =>
  fault !== undefined || !(script || tools.has(tool));

/** Models think in a script's comments, so its code is removed. Its calls and its log stay. */
function plainCall(call: Call, tools: Set<string>): Call {
  const { callId, parent, script } = call;
  if (isUnread(call, tools)) return { callId, parent, tool: "unread", input: {}, fault: LEFT_OUT };
  return script ? { callId, script, tool: call.tool, input: { code: LEFT_OUT } } : call;
}

/** Gives what to show for each of a run's observations, which must be asked for in order. */
function observationsOf(
  events: readonly RunEvent[],
  tools: Set<string>,
): (event: EventOf<"observation">, unquote: Unquote) => Observation {
  const calls = new Map(
    events.flatMap((event) => ("calls" in event && event.calls) || []).map((call) => [call.callId, call]),
  );
  const delegated = new Set(events.flatMap((event) => (event.type === "child" && event.callId) || []));
  const blocked = new Set(
    events.flatMap(
      (event) => (event.type === "verdict" && ["deny", "stop"].includes(event.verdict.kind) && event.callId) || [],
    ),
  );
  // A script may log, or fail with, what one of its calls was told.
  const repeating = new Set<string | undefined>();
  return ({ callId, observation }, unquote) => {
    const { text, error, whole, ms } = observation;
    const call = calls.get(callId) as Call;
    // A member that gave no answer gives its report.
    const isReport = error !== undefined && delegated.has(callId);
    const isToolsOwn = error !== "denied" && whole === undefined;
    const mayQuote =
      isReport ||
      isUnread(call, tools) ||
      repeating.has(callId) ||
      (error === "denied" && blocked.has(callId)) ||
      (!isToolsOwn && unquote(text) !== text);
    if (mayQuote) {
      repeating.add(call.parent);
      return { text: LEFT_OUT, error, ms };
    }
    return call.script && error
      ? { ...observation, text: text.replace(LINE_OF_CODE, ""), whole: undefined }
      : observation;
  };
}

function plain(event: RunEvent, unquote: Unquote): RunEvent {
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
    case "check":
      return {
        ...event,
        problem: event.problem && unquote(event.problem),
        warnings: event.warnings?.map(unquote),
        evidence: event.evidence && mapTexts(event.evidence, unquote),
      };
    case "decision": {
      const { decision } = event;
      if (decision.type !== "deny") return event;
      return { ...event, decision: { ...decision, reason: decision.reason && unquote(decision.reason) } };
    }
    case "mark":
      // An evaluation says why a run gave no answer in the words of its error, which may quote a reply.
      return event.name === REPORT_MARK
        ? JSON.parse(JSON.stringify(event, (key, value) => (key === "why" ? undefined : value)))
        : event;
    // A server's error may quote the request, or the reply that it could not read.
    case "model-error":
      return { ...event, message: LEFT_OUT, request: event.request && LEFT_OUT };
    case "verdict":
      if (!("text" in event.verdict) || event.verdict.kind === "mask") return event;
      return { ...event, verdict: { ...event.verdict, text: LEFT_OUT } };
    case "end":
      return { ...event, ending: plainEnding(event.ending, unquote) };
    default:
      return event;
  }
}

function plainEnding(ending: Ending, unquote: Unquote): Ending {
  switch (ending.status) {
    case "done":
      return { ...ending, warnings: ending.warnings?.map(unquote) };
    case "paused":
      return { ...ending, pending: ending.pending.map((call) => ({ ...call, thought: undefined, flags: undefined })) };
    case "failed":
      return { ...ending, report: "", error: { ...ending.error, message: LEFT_OUT } };
    // A guard or a check words the other reasons. After its first line, a report may hold the model's own account.
    case "stopped":
      return {
        ...ending,
        report: ["limit", "cancelled"].includes(ending.reason) ? firstLine(ending.report) : LEFT_OUT,
      };
  }
}
