// All that a run spent, filed under its steps, so that the charts add up to its total.
import type { RunEvent, Usage } from "../../src/core/record/events.ts";
import { addUsage, NO_USAGE } from "../../src/core/record/usage.ts";
import { msUntil, type Page, type Trace } from "../data/trace.ts";

export interface Column {
  page: Page;
  /** The step's own request. */
  own: Usage;
  /** Summaries, and other requests outside the history. */
  asides: Usage;
  children: Usage;
  modelMs: number;
  /** Retries, asides, checks and the runtime's own work. */
  otherMs: number;
}

/** A fork's total counts from the fork, so the steps that it shares have no column. */
export function columnsOf(trace: Trace): Column[] {
  const { state, ahead } = trace;
  const pages = trace.pages.slice(state.fork?.afterStep);
  const total = (usages: Usage[]): Usage => usages.reduce(addUsage, NO_USAGE);
  return pages.map((page) => {
    const all: RunEvent[] = [...page.before, page.event, ...page.after, ...(page === pages.at(-1) ? ahead : [])];
    const events = all.filter(({ seq }) => seq > (state.fork?.seq ?? 0));
    const keys = new Set(events.flatMap((event) => (event.type === "child" ? event.key : [])));
    const modelMs = Math.min(page.step.ms, msUntil(trace, page.event));
    return {
      page,
      own: page.step.usage,
      asides: total(events.flatMap((event) => (event.type === "aside" ? event.usage : []))),
      children: total([...keys].map((key) => state.children.get(key)?.usage ?? NO_USAGE)),
      modelMs,
      otherMs: events.reduce((ms, event) => ms + msUntil(trace, event), 0) - modelMs - page.toolMs,
    };
  });
}
