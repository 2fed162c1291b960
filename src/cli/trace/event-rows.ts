import { asText } from "../../core/json.ts";
import type { Call, Decision, EventOf, Observation, RunEvent, Verdict } from "../../core/record/events.ts";
import { codeOf } from "../../core/record/state.ts";
import { NO_OUTPUT } from "../../core/step/observe.ts";
import { REPORT_MARK } from "../../eval/report.ts";
import { formatDuration } from "../../text/format.ts";
import { callText, type Row } from "./rows.ts";

/** What one event says. `step` is the run's latest. Starts, children, plans and endings are the transcript's. */
export function rowsOf(event: RunEvent, step: EventOf<"step"> | undefined): Row[] {
  switch (event.type) {
    case "step":
      return stepRows(event);
    case "observation":
      return observationRows(event, step);
    case "verdict":
      return verdictRows(event.verdict, event.plugin);
    case "check":
      if (event.verified === false) return [{ label: "Check", text: "Accepted, but not verified." }];
      if (event.problem === undefined) return event.by === "verify" ? [{ label: "Check", text: "Passed." }] : [];
      return [{ label: "Check", text: `The answer ${JSON.stringify(step?.answer)} was sent back: ${event.problem}` }];
    case "message":
      return [{ label: "User", text: event.text }, ...attachmentRows(event)];
    case "start":
      return attachmentRows(event);
    case "resume":
      return event.changed?.length
        ? [{ label: "Note", text: `The agent has changed: ${event.changed.join(", ")}.` }]
        : [];
    case "decision":
      return [{ label: "Decision", text: decisionText(event.decision, event.at) }];
    case "model-error":
      if (event.waitMs === undefined) return [];
      return [{ label: "Retry", text: `Trying again in ${formatDuration(event.waitMs)}. ${event.message}` }];
    case "fallback":
      return [{ label: "Retry", text: `${event.from} is unavailable (${event.code}). Switching to ${event.to}.` }];
    case "fork": {
      const effects = event.effects.map(
        (call) => `The original run later did this, and it is not undone: ${callText(call)}`,
      );
      const origin: Row = { label: "Note", text: `Forked from run ${event.from} after step ${event.afterStep}.` };
      return [origin, ...effects.map((text): Row => ({ label: "Flag", text, whole: true }))];
    }
    case "mark":
      if (event.name === REPORT_MARK) return []; // The ending has its scores.
      return [{ label: "Note", text: `${event.name}: ${asText(event.data)}` }];
    default:
      return [];
  }
}

function stepRows({ n, thought, calls = [], fault, reply }: EventOf<"step">): Row[] {
  const rows: Row[] = thought.trim() ? [{ label: "Thought", text: thought }] : [];
  for (const call of calls)
    rows.push(
      call.script ? { label: "Script", text: codeOf(call), whole: true } : { label: "Action", text: callText(call) },
    );
  if (fault !== undefined) rows.push({ label: "Unusable", text: fault });
  if (rows[0]) rows[0].step = n;
  if (reply.notice) rows.unshift({ label: "Note", text: reply.notice, whole: true });
  return rows;
}

function attachmentRows({ attachments = [] }: EventOf<"start" | "message">): Row[] {
  return attachments.map(({ name, mediaType }) => ({ label: "Note", text: `Attached: ${name ?? mediaType}` }));
}

function observationRows({ callId, observation }: EventOf<"observation">, step: EventOf<"step"> | undefined): Row[] {
  const call = step?.calls?.findLast((made) => made.callId === callId);
  if (call?.parent) return [scriptCallRow(call, observation)];
  // A script that only gave the answer has nothing to show.
  if (step?.answer !== undefined && observation.text === NO_OUTPUT) return [];
  return [observationRow(observation, call?.script || step?.calls?.length === 1 ? undefined : call?.tool)];
}

/** One row for a call and its result, since a script may make hundreds. */
function scriptCallRow(call: Call, { text, error }: Observation): Row {
  const label = error === undefined ? "  Call" : error === "denied" ? "  Denied" : "  Failed";
  return { label, text: text ? `${callText(call)} → ${text}` : callText(call) };
}

function observationRow({ text, error, images = [] }: Observation, tool: string | undefined): Row {
  const label = error === undefined ? "Observation" : error === "denied" ? "Denied" : "Error";
  const shown = [text, ...images.map((image) => `[${image.mediaType}]`)].filter(Boolean).join("\n") || "(empty)";
  return { label, text: tool ? `${tool}: ${shown}` : shown };
}

function verdictRows(verdict: Verdict, plugin: string): Row[] {
  switch (verdict.kind) {
    case "flag":
    case "ask":
    case "reject":
      return [{ label: "Flag", text: verdict.text }];
    case "note":
      return [{ label: "Note", text: `${plugin}: ${verdict.text}` }];
    case "mask":
      return [
        { label: "Note", text: `To make room, the observations of steps 1 to ${verdict.throughStep} are masked.` },
      ];
    case "summary":
      return [{ label: "Note", text: `To make room, steps 1 to ${verdict.throughStep} are replaced by a summary.` }];
    default:
      return []; // The observation or the ending that follows says it.
  }
}

function decisionText(decision: Decision, at: number): string {
  const verb = { approve: "Approved", deny: "Denied", record: "Outcome recorded", answer: "Answered" }[decision.type];
  const edit = "input" in decision ? `, with the input changed to ${asText(decision.input)}` : "";
  const when = `${new Date(at).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  return `${verb}${decision.by ? ` by ${decision.by}` : ""} at ${when}${edit}.`;
}
