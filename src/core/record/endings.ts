// Every ending but `done` carries a report: why the run ended, then what it had found. A report is never an answer.

import { asText, clip } from "../json.ts";
import type { Ending, EventOf, Failure, Pending, RunLimit, StopReason } from "./events.ts";
import { type Action, ownActions, type State, type Step } from "./state.ts";

/** Why a process releases a run: the run has ended, or is handed to workers. */
export type Halt = Ending | { status: "handoff"; until: EventOf<"handoff">["until"] };

export function stopped(state: State, reason: StopReason, why: string, limit?: RunLimit): Ending {
  return { status: "stopped", reason, ...(limit && { limit }), report: report(state, why) };
}

export function cancelled(state: State, by?: string): Ending {
  return stopped(state, "cancelled", by ? `Cancelled by ${by}.` : "Cancelled.");
}

/** Whether only a new message can continue the run. A decision, a higher limit or a retry cannot. */
export function isConclusive(ending: Ending): boolean {
  if (ending.status === "failed") return ending.error.code === "unusable-replies";
  if (ending.status === "stopped") return ending.reason !== "limit" && ending.reason !== "cancelled";
  return ending.status === "done";
}

export function failed(state: State, error: Failure): Ending {
  return { status: "failed", error, report: report(state, `Failed: ${error.message}`) };
}

const WAITS: Record<Pending["why"], string> = {
  approval: "waits for approval.",
  question: "waits for an answer.",
  "outcome-unknown": "was started, but its result was never recorded. Check whether it took effect.",
};

export function paused(pending: Pending[]): Ending {
  const lines = pending.map(({ tool, why }) => `${tool} ${WAITS[why]}`);
  return { status: "paused", pending, report: `Paused: ${lines.join(" ")}` };
}

/** Several calls or children may halt at once. Work still under way comes first, and pauses are joined. */
export function firstHalt(halts: readonly (Halt | undefined)[]): Halt | undefined {
  const pending = halts.flatMap((halt) => (halt?.status === "paused" ? halt.pending : []));
  return (
    halts.find((halt) => halt?.status === "handoff") ??
    halts.find((halt) => halt && halt.status !== "paused") ??
    (pending.length > 0 ? paused(pending) : undefined)
  );
}

function report(state: State, why: string): string {
  const found = state.steps
    .flatMap((step) => step.actions)
    .filter(({ observation }) => observation && !observation.error);
  const lines = [...new Set(found.slice(-3).map((action) => `- ${describe(action, 200)}`))];
  return lines.length === 0 ? why : `${why}\nLast observations:\n${lines.join("\n")}`;
}

function describe({ tool, input, observation }: Action, maxChars: number): string {
  const oneLine = (text: string): string => clip(text, maxChars).replace(/\s+/g, " ");
  return `${tool}(${oneLine(asText(input))}) → ${oneLine(observation?.text ?? "no result")}`;
}

/** The latest steps as plain text of at most about `maxChars`, for a request that has no history. */
export function digest(steps: readonly Pick<Step, "n" | "thought" | "actions">[], maxChars: number): string {
  const latest = steps.slice(-Math.max(1, Math.floor(maxChars / 300)));
  const share = Math.floor(maxChars / (3 * Math.max(1, latest.length)));
  const lines = latest.map(({ n, thought, actions }) =>
    [`${n}.`, clip(thought, share), ...ownActions(actions).map((action) => describe(action, share))]
      .filter(Boolean)
      .join(" "),
  );
  return clip(lines.join("\n"), maxChars);
}
