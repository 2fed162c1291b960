import { tokensOf } from "../../src/core/record/usage.ts";
import { clockAt, isLive, listedStatus, type Status, statusOf, type Trace } from "../data/trace.ts";

export interface Progress {
  runId: string;
  status: Status;
  tokens: number;
  /** Its working time, and the parent's when it began. Neither includes a wait for a person. */
  ms: number;
  fromMs: number;
}

/** How far each child has come, by its key. Where the child is not at hand, as in a fork, the parent's events tell. */
export function childProgress(trace: Trace): Map<string, Progress> {
  const status = isLive(statusOf(trace)) ? "running" : "interrupted";
  const children = new Map<string, Progress>();
  for (const event of trace.state.events) {
    if (event.type === "child" && !children.has(event.key)) {
      children.set(event.key, { runId: event.childId, status, tokens: 0, ms: 0, fromMs: clockAt(trace, event.seq) });
    }
    const child = event.type === "child-end" && children.get(event.key);
    if (child)
      Object.assign(child, {
        status: event.status,
        tokens: tokensOf(event.usage),
        ms: clockAt(trace, event.seq) - child.fromMs,
      });
  }
  for (const child of children.values()) {
    const run = trace.children.get(child.runId);
    if (run) Object.assign(child, { status: listedStatus(run), tokens: tokensOf(run.usage), ms: run.ms });
  }
  return children;
}
