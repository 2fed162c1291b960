// A run can kill its worker, through a tool or through its size. It must not take its neighbours down with it for ever.

import type { Journal } from "../core/contracts/journal.ts";
import { failed } from "../core/record/endings.ts";
import type { LiveEvent, RunEvent } from "../core/record/events.ts";
import { openActions } from "../core/record/state.ts";
import { Recorder } from "../core/step/recorder.ts";

/** From this many attempts without progress, a run is a suspect; and from this many, it fails. */
export const ATTEMPTS = { suspect: 2, failed: 5 };

/** What an attempt may write, or emit, without getting anywhere. */
const IDLE: ReadonlySet<LiveEvent["type"]> = new Set([
  "resume",
  "prompt",
  "verdict",
  "action",
  "model-error",
  "fallback",
  "delta",
  "progress",
]);

export const isProgress = (event: Pick<LiveEvent, "type">): boolean => !IDLE.has(event.type);

/** Counted in the journal, so that a long run may outlive any number of workers as long as it gets on. */
export function fruitlessAttempts(events: readonly RunEvent[]): number {
  return events.slice(events.findLastIndex(isProgress) + 1).filter((event) => event.type === "resume").length;
}

export async function giveUp(journal: Journal, id: string): Promise<void> {
  await (await Recorder.claim(journal, id)).during(async (recorder) => {
    const { state } = recorder;
    const attempts = fruitlessAttempts(state.events);
    if (attempts < ATTEMPTS.failed) return;
    const open = openActions(state).find(({ script }) => !script);
    const message =
      `${attempts} workers in a row died or hung ${open ? `in the tool "${open.tool}"` : "before the next step"}. ` +
      "Read their logs, mend the cause, and resume the run.";
    await recorder.record([{ type: "end", ending: failed(state, { code: "worker-crashes", message }) }]);
  });
}

/**
 * Runs that died together are all suspects. They go on one at a time, each until it makes progress, so that only
 * the guilty one uses up its attempts.
 */
export class Quarantine {
  #free: Promise<void> = Promise.resolve();

  /** Gives the way to leave, which may be called twice. */
  async enter(): Promise<() => void> {
    const turn = this.#free;
    let leave = (): void => {};
    this.#free = new Promise((resolve) => {
      leave = resolve;
    });
    await turn;
    return leave;
  }
}
