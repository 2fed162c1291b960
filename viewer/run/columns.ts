// All that a run spent, filed under its steps or a pattern's children, so that the charts add up to its total.
import type { RunEvent, Usage } from "../../src/core/record/events.ts";
import { addUsage, NO_USAGE } from "../../src/core/record/usage.ts";
import { gist, msUntil, type Trace } from "../data/trace.ts";
import { runHref } from "../route.ts";

export interface Column {
  /** The step's number, or the child's place among the others. */
  n: number;
  title: string;
  href: string;
  /** The step's own request, or all that the child spent. */
  own: Usage;
  /** Summaries, and other requests outside the history. */
  asides: Usage;
  children: Usage;
  /** Absent for a pattern's children, whose times overlap. Its timeline has those. */
  ms?: { model: number; tools: number; other: number };
}

const total = (usages: Usage[]): Usage => usages.reduce(addUsage, NO_USAGE);
const asidesIn = (events: RunEvent[]): Usage =>
  total(events.flatMap((event) => (event.type === "aside" ? event.usage : [])));

export const columnsOf = (trace: Trace): Column[] => (trace.state.start.pattern ? byChild(trace) : byStep(trace));

/** A fork's total counts from the fork, so the steps that it shares have no column. */
function byStep(trace: Trace): Column[] {
  const { state, ahead } = trace;
  const pages = trace.pages.slice(state.fork?.afterStep);
  return pages.map((page) => {
    const { step, toolMs } = page;
    const all: RunEvent[] = [...page.before, page.event, ...page.after, ...(page === pages.at(-1) ? ahead : [])];
    const events = all.filter(({ seq }) => seq > (state.fork?.seq ?? 0));
    const keys = new Set(events.flatMap((event) => (event.type === "child" ? event.key : [])));
    const model = Math.min(step.ms, msUntil(trace, page.event));
    const other = events.reduce((ms, event) => ms + msUntil(trace, event), 0) - model - toolMs;
    return {
      n: step.n,
      title: gist(step).title,
      href: runHref(state.id, "steps", step.n),
      own: step.usage,
      asides: asidesIn(events),
      children: total([...keys].map((key) => state.children.get(key)?.usage ?? NO_USAGE)),
      ms: { model, tools: toolMs, other },
    };
  });
}

function byChild({ state }: Trace): Column[] {
  return [...state.children].map(([key, { runId, usage }], index) => ({
    n: index + 1,
    title: key.slice(key.indexOf("/") + 1),
    href: runHref(runId),
    own: usage,
    asides: index === state.children.size - 1 ? asidesIn(state.events) : NO_USAGE,
    children: NO_USAGE,
  }));
}
