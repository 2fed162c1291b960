import type { EventBody } from "../record/events.ts";
import type { Run } from "./run.ts";

export const steerEvent = (text: string, by?: string): EventBody => ({
  type: "message",
  text,
  steer: true,
  ...(by && { by }),
});

/** Letters from other processes. A cancel takes hold at once; a steer waits for the loop's next turn. */
export class Inbox {
  /** They leave the inbox with the run's `end`. */
  readonly cancelIds: number[] = [];
  readonly #run: Run;

  /** A cancel that was left as the run ended is spent. One that was left as it paused still holds. */
  constructor(run: Run) {
    this.#run = run;
    const { ending, openChildren } = run.state;
    let isStale = ending !== undefined && ending.status !== "paused";
    run.recorder.lease.onLetter((letter, letterId) => {
      if (letter.type === "cancel") {
        this.cancelIds.push(letterId);
        if (!isStale) run.cancel(letter.by);
        return;
      }
      const steer = { ...letter, text: run.setup.redact(letter.text) };
      run.steers.push({ ...steer, letterId });
      // A pattern has no model to hear it, so its children do. One that is not stored yet starts with it.
      if (run.setup.pattern)
        for (const { runId } of openChildren.values()) run.journal.post(runId, steer).catch(() => {});
    });
    isStale = false;
  }

  get hasSteers(): boolean {
    return this.#run.steers.length > 0;
  }

  async drain(): Promise<void> {
    const steers = this.#run.steers.splice(0);
    await this.#run.record(
      steers.map(({ text, by }) => steerEvent(text, by)),
      { letterIds: steers.map(({ letterId }) => letterId) },
    );
  }
}
