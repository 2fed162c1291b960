// A run can kill its worker, through a tool or through its size. It must not keep taking other runs down with it.

import type { Journal } from "../core/contracts/journal.ts";
import { failed } from "../core/record/endings.ts";
import type { LiveEvent, RunEvent } from "../core/record/events.ts";
import { openActions } from "../core/record/state.ts";
import { Recorder } from "../core/step/recorder.ts";

/** The numbers of attempts without progress at which a run is quarantined, and at which it fails. */
export const ATTEMPTS = { quarantined: 2, failed: 5 };

/** What an attempt may write, or emit, without getting anywhere. */
const NO_PROGRESS: ReadonlySet<LiveEvent["type"]> = new Set([
  "resume",
  "prompt",
  "verdict",
  "action",
  "model-error",
  "fallback",
  "delta",
  "progress",
]);

export const isProgress = (event: Pick<LiveEvent, "type">): boolean => !NO_PROGRESS.has(event.type);

/** Counted in the journal, so that a run may outlive any number of workers while it makes progress. */
export function attemptsWithoutProgress(events: readonly RunEvent[]): number {
  return events.slice(events.findLastIndex(isProgress) + 1).filter((event) => event.type === "resume").length;
}

export async function giveUp(journal: Journal, id: string): Promise<void> {
  await (await Recorder.claim(journal, id)).during(async (recorder) => {
    const { state } = recorder;
    const attempts = attemptsWithoutProgress(state.events);
    if (attempts < ATTEMPTS.failed) return;
    const open = openActions(state).find(({ script }) => !script);
    const message =
      `${attempts} workers in a row died or hung ${open ? `in the tool "${open.tool}"` : "before the next step"}. ` +
      "Read their logs, fix the cause, and resume the run.";
    await recorder.record([{ type: "end", ending: failed(state, { code: "worker-crashes", message }) }]);
  });
}

/**
 * Any of the runs that died together may be the cause. They resume one at a time, each until it makes progress, so
 * that only the one that crashes uses up its attempts.
 */
export class Quarantine {
  #free: Promise<void> = Promise.resolve();

  /** Waits for a turn, and returns a function that ends it. Calling that function twice is harmless. */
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
