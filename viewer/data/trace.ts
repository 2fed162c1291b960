// Files a run's events under the step where they happened. The state itself comes from the runtime's own fold.

import type { ListedRun, RunStatus } from "../../src/core/contracts/journal.ts";
import { asText, clip, isObject } from "../../src/core/json.ts";
import type { EventOf, RunEvent } from "../../src/core/record/events.ts";
import { apply, fold, type State, type Step } from "../../src/core/record/state.ts";

export interface Page {
  step: Step;
  event: EventOf<"step">;
  /** What led up to the reply: messages, retries, compaction. */
  before: RunEvent[];
  /** What came of it. */
  after: RunEvent[];
}

export interface Trace {
  run: ListedRun;
  state: State;
  pages: Page[];
  /** What leads up to a step that has not come. */
  ahead: RunEvent[];
  /** The reply that is being written. */
  draft?: { attempt: number; text: string };
}

export type Status = RunStatus | "interrupted";

export function newTrace(run: ListedRun, events: readonly RunEvent[]): Trace {
  const trace: Trace = { run, state: fold(run.id, events.slice(0, 1)), pages: [], ahead: [] };
  for (const event of events) addEvent(trace, event);
  return trace;
}

/** Takes only the next event, so the same one may come by the stream and by a poll. */
export function addEvent(trace: Trace, event: RunEvent): void {
  if (event.seq !== trace.state.events.length + 1) return;
  apply(trace.state, event);
  trace.draft = undefined;
  const page = trace.pages.at(-1);
  if (event.type === "step") {
    trace.pages.push({ step: trace.state.steps.at(-1) as Step, event, before: trace.ahead, after: [] });
    trace.ahead = [];
  } else if (page && ("callId" in event || event.type === "decision" || !(trace.ahead.length || leadsUp(event)))) {
    page.after.push(event);
  } else trace.ahead.push(event);
}

function leadsUp(event: RunEvent): boolean {
  if (event.type === "verdict") return event.verdict.kind === "mask" || event.verdict.kind === "summary";
  return ["message", "model-error", "fallback", "fork", "prompt"].includes(event.type);
}

export const listedStatus = (run: ListedRun): Status =>
  run.status === "running" && !run.owned ? "interrupted" : run.status;

export function statusOf({ state, run }: Trace): Status {
  if (state.ending) return state.ending.status;
  if (state.handoff) return state.handoff === "worker" ? "queued" : "waiting";
  return listedStatus(run) === "interrupted" ? "interrupted" : "running";
}

export const isLive = (status: Status): boolean => ["running", "queued", "waiting"].includes(status);
export const isOver = (status: Status): boolean => ["done", "failed", "stopped"].includes(status);

export const toolMs = (step: Step): number =>
  step.actions.reduce((ms, action) => ms + (action.observation?.ms ?? 0), 0);

/** A step in a few words, for lists. */
export function gist({ actions, answer, problem }: Step): { title: string; detail: string } {
  const [action] = actions;
  if (!action) {
    if (answer === undefined) return { title: "Unusable reply", detail: clip(problem ?? "", 80) };
    return { title: problem ? "Answer sent back" : "Answer", detail: clip(asText(answer), 80) };
  }
  const values = isObject(action.input) ? Object.values(action.input) : [action.input];
  const title = actions.length > 1 ? `${action.tool} +${actions.length - 1}` : action.tool;
  return { title, detail: clip(values.map(asText).join(", "), 80) };
}

export function toneOf({ step, after }: Page): "bad" | "warn" | "good" | "plain" {
  if (step.problem || step.actions.some((action) => action.observation?.error)) return "bad";
  const warned = after.some((event) => event.type === "verdict" && ["note", "stop"].includes(event.verdict.kind));
  if (warned || step.flags?.length || step.actions.some((action) => action.asked && !action.observation)) return "warn";
  return step.answer === undefined ? "plain" : "good";
}
