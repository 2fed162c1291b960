// The one way in which a process works on a run, whether to start, resume or fork it, or as a child, a worker, an
// evaluation or a replay: take the lease, record the first events, loop, record the ending, release, and tell listeners.

import type { Halt } from "../core/record/endings.ts";
import type { EventBody, RunEvent } from "../core/record/events.ts";
import type { State } from "../core/record/state.ts";
import { loadAttachedTexts } from "../core/step/attachments.ts";
import type { Budget } from "../core/step/limits.ts";
import { react } from "../core/step/loop.ts";
import { type FirstEvents, Recorder } from "../core/step/recorder.ts";
import { type Host, Run } from "../core/step/run.ts";
import type { Setup } from "../core/step/setup.ts";
import { onAbort } from "../core/wait.ts";
import { changesIn } from "./deploys.ts";
import { childActivity, endAbandonedChildren } from "./family.ts";
import { runPattern } from "./pattern.ts";
import { takeState } from "./state-cache.ts";

/** A key of an abort's reason, for who cancels. */
export const CANCELLED_BY = Symbol("cancelled by");

export interface Plan {
  setup: Setup;
  /** What the caller brings to a stored run, such as decisions. */
  events?: readonly EventBody[];
  /** Those that `events` refer to. */
  blobs?: ReadonlyMap<string, string>;
  /** In place of the host's. */
  budgets?: readonly Budget[];
  /** In place of the agent's own way of working. */
  work?(run: Run): Promise<Halt>;
}

/**
 * The plan for a new run, or a function that makes one for a stored run. The function throws to refuse, before anything
 * is written, and gives no plan if there is nothing to do.
 */
export type PlanSource =
  (Plan & { first: FirstEvents }) | ((state: State, recorder: Recorder) => Promise<Plan | undefined>);

/** Gives the state in which the run is left. */
export async function drive(host: Host, id: string, source: PlanSource): Promise<State> {
  const isNew = typeof source !== "function";
  const recorder = await (isNew
    ? Recorder.create(host.journal, id, source.first)
    : Recorder.claim(host.journal, id, takeState));
  const { state } = recorder;
  const halted = await recorder.during(async () => {
    const plan = isNew ? source : await source(state, recorder);
    if (!plan) return undefined;
    const { setup, events = [], blobs, budgets = host.budgets, work = setup.pattern ? runPattern : react } = plan;
    const run = new Run(setup, { ...host, budgets }, recorder);
    // Of a fork's events, listeners hear only its own.
    if (isNew) run.announce(state.fork ? [state.start, ...state.events.slice(state.fork.seq - 1)] : state.events);
    const { signal } = host;
    const unwatch = signal && onAbort(signal, () => run.cancel(signal.reason?.[CANCELLED_BY]));
    try {
      const news = isNew ? {} : { ...(await childActivity(host.journal, state)), ...changesIn(setup, state) };
      const opened = run.inbox.withOlderSteers(events);
      await run.record(
        opened.events.map((event) => (event.type === "resume" ? { ...event, ...news } : event)),
        { blobs, letterIds: opened.letterIds },
      );
      await loadAttachedTexts(state, host.journal);
      await endAbandonedChildren(run);
      const halt = await work(run);
      // A call to a member that a deploy has removed leaves its child behind too.
      if (work === react) await endAbandonedChildren(run);
      return { run, last: await close(run, halt) };
    } finally {
      unwatch?.();
      run.dispose();
    }
  });
  // Only now that the run is free, since a listener may resume it at once.
  halted?.run.announce(halted.last);
  return state;
}

async function close(run: Run, halt: Halt): Promise<RunEvent[]> {
  if (halt.status === "handoff") return run.store([{ type: "handoff", until: halt.until }]);
  const verdicts =
    halt.status === "done" ? await run.consult("onDone", (plugin) => plugin.onDone?.(run, halt.answer)) : [];
  const ending = ((halt.status === "done" || halt.status === "paused") && run.interruption) || halt;
  return run.store([...verdicts, { type: "end", ending }], { letterIds: run.inbox.cancelIds });
}
