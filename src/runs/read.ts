import type { Journal, RunSummary } from "../core/contracts/journal.ts";
import type { ModelRequest } from "../core/contracts/model.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { RunEvent } from "../core/record/events.ts";
import { fold, stateOf } from "../core/record/fold.ts";
import { type Result, resultOf, type StepResult, stepsOf, summaryOf } from "../core/record/result.ts";
import { Transcript } from "../core/step/transcript.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { onAbort } from "../core/wait.ts";
import { loadProtocol } from "../runtime/protocols.ts";

export interface StoredRun {
  summary: RunSummary;
  events: RunEvent[];
  steps: StepResult[];
  /** Absent until the run ends or pauses. */
  result?: Result;
}

/** A stored run's summary, events and steps, and its result if it has one. */
export async function readRun(journal: Pick<Journal, "read">, id: string): Promise<StoredRun> {
  const state = await stateOf(journal, id);
  const result = state.ending && resultOf(state, state.ending);
  return { summary: summaryOf(state), events: state.events, steps: result?.steps ?? stepsOf(state), result };
}

/** What the model was sent for a step, rebuilt from the events before it by the code that built it then. */
export async function requestAt(
  journal: Pick<Journal, "read" | "blob">,
  id: string,
  step: number,
): Promise<ModelRequest> {
  const events = await journal.read(id);
  const found = events.find((event) => event.type === "step" && event.n === step);
  if (!found) throw new ThoughtloopError("step-not-found", `Run ${id} has no step ${step}.`);
  return requestOf(journal, id, events, found.seq);
}

/** The same for the event at `seq`, which is a step or a failed attempt at one. */
export async function requestOf(
  journal: Pick<Journal, "blob">,
  id: string,
  events: readonly RunEvent[],
  seq: number,
): Promise<ModelRequest> {
  const event = events[seq - 1];
  const state = event && asksForStep(event) ? fold(id, events.slice(0, seq - 1)) : undefined;
  if (!state?.prompt || state.needsPrompt)
    throw new ThoughtloopError("request-not-found", `No request was sent for event ${seq} of run ${id}.`);
  return new Transcript(state, state.prompt, await loadProtocol(state.prompt.protocol), journal).request();
}

export const asksForStep = (event: RunEvent): boolean =>
  event.type === "step" || (event.type === "model-error" && event.request === undefined);

export interface FollowOptions {
  /** Skip the events up to this `seq`. Default 0. */
  afterSeq?: number;
  /** Ends the iteration. Without it, a run that crashed, or has a decision and no resume, is waited for. */
  signal?: AbortSignal;
  /** Continue past an ending, for a run that may be resumed. Then only the signal ends it. */
  forever?: boolean;
}

/** A run's stored events, then new ones as any process appends them, until the run has ended or paused. */
export async function* follow(journal: Journal, id: string, options: FollowOptions = {}): AsyncGenerator<RunEvent> {
  warnOfUnknown("follow()", options, ["afterSeq", "signal", "forever"]);
  const { signal, forever } = options;
  let seq = options.afterSeq ?? 0;
  let changed = true;
  let wake = (): void => {};
  const notice = (): void => {
    changed = true;
    wake();
  };
  const unwatch = journal.watch(id, notice);
  const unabort = signal && onAbort(signal, notice);
  // The journal's own watcher does not keep a process alive, but someone who waits here means to.
  const keepAlive = setInterval(notice, 30_000);
  try {
    while (!signal?.aborted) {
      if (!changed) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      changed = false;
      // One event of overlap tells whether the run stands at an ending, even when nothing is new.
      const events = await journal.read(id, Math.max(0, seq - 1));
      yield* events.filter((event) => event.seq > seq);
      const last = events.at(-1);
      seq = Math.max(seq, last?.seq ?? 0);
      if (!forever && last?.type === "end") return;
    }
  } finally {
    clearInterval(keepAlive);
    unwatch();
    unabort?.();
  }
}
