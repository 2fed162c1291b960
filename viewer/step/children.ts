import { tokensOf } from "../../src/core/record/usage.ts";
import { type Status, statusOf, type Trace } from "../data/trace.ts";

export interface Progress {
  runId: string;
  status: Status;
  tokens: number;
  ms: number;
  /** When it began and how long it took, as shares of the parent's span. */
  from: number;
  share: number;
}

/** How far each child has come, by its key, as the parent's own events tell it. */
export function childProgress(trace: Trace): Map<string, Progress> {
  const { events, start } = trace.state;
  const end = events.at(-1)?.at ?? start.at;
  const span = Math.max(1, end - start.at);
  const unfinished = statusOf(trace) === "running" || statusOf(trace) === "waiting" ? "running" : "interrupted";
  const children = new Map<string, Progress & { at: number }>();
  const timing = (from: number, to: number) => ({
    ms: to - from,
    from: (from - start.at) / span,
    share: (to - from) / span,
  });
  for (const event of events) {
    if (event.type === "child") {
      children.set(event.key, {
        runId: event.childId,
        status: unfinished,
        tokens: 0,
        at: event.at,
        ...timing(event.at, end),
      });
    } else if (event.type === "child-end") {
      const child = children.get(event.key);
      if (child)
        Object.assign(child, { status: event.status, tokens: tokensOf(event.usage), ...timing(child.at, event.at) });
    }
  }
  return children;
}
