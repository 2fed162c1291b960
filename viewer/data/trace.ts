// Files a run's events under the step where they happened. The state itself comes from the runtime's own fold.

import type { ListedRun, RunStatus } from "../../src/core/contracts/journal.ts";
import { asText, clip, isObject, type Json } from "../../src/core/json.ts";
import type { EventOf, LiveEvent, RunEvent } from "../../src/core/record/events.ts";
import { apply, fold } from "../../src/core/record/fold.ts";
import { codeOf, type State, type Step } from "../../src/core/record/state.ts";
import type { RunRecord } from "../../src/doors/http/shapes.ts";
import { counted } from "../../src/text/format.ts";

export interface Page {
  step: Step;
  event: EventOf<"step">;
  /** What led up to the reply: messages, retries, compaction. */
  before: RunEvent[];
  /** What came of it. */
  after: RunEvent[];
  /** How long its calls worked. Those that ran side by side count once. */
  toolMs: number;
}

export interface Trace {
  run: ListedRun;
  state: State;
  pages: Page[];
  /** What leads up to a step that has not come. */
  ahead: RunEvent[];
  /** The working time so far, at each event. */
  clock: number[];
  /** By id, as they stand now. */
  children: Map<string, ListedRun>;
  /** Those that the model has not been given yet. */
  steers: string[];
  /** The reply that is being written: its words, and the input of each call. */
  draft?: { attempt: number; text: string; calls: Map<string, { tool: string; text: string }> };
}

export type Status = RunStatus | "interrupted";

export function newTrace(record: RunRecord): Trace {
  const state = fold(record.run.id, record.events.slice(0, 1));
  return addRecord(
    { run: record.run, state, pages: [], ahead: [], clock: [0], children: new Map(), steers: [] },
    record,
  );
}

export function addRecord(trace: Trace, { run, events, children, steers }: RunRecord): Trace {
  for (const event of events) addEvent(trace, event);
  return Object.assign(trace, { run, steers, children: new Map(children.map((child) => [child.id, child])) });
}

/** Takes only the next event, so the same one may come by the stream and by a poll. */
export function addEvent(trace: Trace, event: RunEvent): void {
  if (event.seq !== trace.state.events.length + 1) return;
  const { ms } = trace.state;
  apply(trace.state, event);
  trace.clock.push(clockAt(trace, event.seq - 1) + Math.max(0, trace.state.ms - ms));
  trace.draft = undefined;
  if (event.type === "message") trace.steers = trace.steers.filter((text) => text !== event.text);
  const page = trace.pages.at(-1);
  if (event.type === "step") {
    trace.pages.push({ step: trace.state.steps.at(-1) as Step, event, before: trace.ahead, after: [], toolMs: 0 });
    trace.ahead = [];
  } else if (page && ("callId" in event || event.type === "decision" || !(trace.ahead.length || leadsUp(event)))) {
    page.after.push(event);
    if ("callId" in event || event.type === "child-end" || event.type === "resume")
      page.toolMs += msUntil(trace, event);
  } else trace.ahead.push(event);
}

export function addDelta(trace: Trace, delta: Extract<LiveEvent, { type: "delta" }>): void {
  if (trace.draft?.attempt !== delta.attempt) trace.draft = { attempt: delta.attempt, text: "", calls: new Map() };
  const { draft } = trace;
  if (delta.channel !== "input") draft.text += delta.text;
  else
    draft.calls.set(delta.callId, { tool: delta.tool, text: (draft.calls.get(delta.callId)?.text ?? "") + delta.json });
}

export const clockAt = ({ clock }: Trace, seq: number): number => clock[seq - 1] ?? 0;

/** The working time since the event before. */
export const msUntil = (trace: Trace, { seq }: RunEvent): number => clockAt(trace, seq) - clockAt(trace, seq - 1);

function leadsUp(event: RunEvent): boolean {
  if (event.type === "resume") return event.changed !== undefined;
  if (event.type === "aside") return event.purpose === "summary";
  if (event.type === "verdict") return event.verdict.kind === "mask" || event.verdict.kind === "summary";
  return ["message", "model-error", "fallback", "fork", "prompt"].includes(event.type);
}

export const listedStatus = (run: ListedRun): Status =>
  run.status === "running" && !run.owned ? "interrupted" : run.status;

/** It changes when there is something new to read of the run. */
export const versionOf = (run: ListedRun | undefined): string | undefined =>
  run && `${run.id} ${run.updatedAt} ${listedStatus(run)}`;

export function statusOf({ state, run }: Trace): Status {
  if (state.ending) return state.ending.status;
  if (state.handoff) return state.handoff === "worker" ? "queued" : "waiting";
  return listedStatus(run) === "interrupted" ? "interrupted" : "running";
}

export const isLive = (status: Status): boolean => ["running", "queued", "waiting"].includes(status);
export const isOver = (status: Status): boolean => ["done", "failed", "stopped"].includes(status);

export const pageMs = ({ step, toolMs }: Page): number => step.ms + toolMs;

/** A step in a few words, for lists. */
export function gist({ actions, answer, problem }: Step): { title: string; detail: string } {
  const [action] = actions;
  if (!action) {
    if (answer === undefined) return { title: "Unusable reply", detail: clip(problem ?? "", 80) };
    return { title: problem ? "Answer sent back" : "Answer", detail: clip(asText(answer), 80) };
  }
  if (action.script) {
    const tools = [...new Set(actions.slice(1).map(({ tool }) => tool))].join(", ");
    return {
      title: "Script",
      detail: clip(tools ? `${counted(actions.length - 1, "call")}: ${tools}` : codeOf(action), 80),
    };
  }
  const title = actions.length > 1 ? `${action.tool} +${actions.length - 1}` : action.tool;
  return { title, detail: valuesOf(action.input) };
}

export const valuesOf = (input: Json): string =>
  clip((isObject(input) ? Object.values(input) : [input]).map(asText).join(", "), 80);

export function toneOf({ step, after }: Page): "bad" | "warn" | "good" | "plain" {
  if (step.problem || step.actions.some((action) => action.observation?.error)) return "bad";
  const warned = after.some((event) => event.type === "verdict" && ["note", "stop"].includes(event.verdict.kind));
  if (warned || step.flags?.length || step.actions.some((action) => action.asked && !action.observation)) return "warn";
  return step.answer === undefined ? "plain" : "good";
}
