import type { Run } from "./run.ts";

/** Letters from other processes. A cancel takes hold at once; a steer waits for the loop's next turn. */
export class Inbox {
  /** They leave the inbox with the run's `end`. */
  readonly cancelIds: number[] = [];
  readonly #run: Run;
  #steers: { text: string; by?: string; letterId: number }[] = [];

  /** A cancel that was left as the run ended is spent, and must not stop the run when it is taken up again. */
  constructor(run: Run, hadEnded: boolean) {
    this.#run = run;
    let isStale = hadEnded;
    run.recorder.lease.onLetter((letter, letterId) => {
      if (letter.type === "cancel") {
        this.cancelIds.push(letterId);
        if (!isStale) run.cancel(letter.by);
        return;
      }
      this.#steers.push({ ...letter, letterId });
      // A pattern has no model to hear it, so its running children do. One that has just ended needs it no more.
      if (run.setup.pattern)
        for (const { id } of run.liveChildren.values()) run.journal.post(id, letter).catch(() => {});
    });
    isStale = false;
  }

  get hasSteers(): boolean {
    return this.#steers.length > 0;
  }

  async drain(): Promise<void> {
    const steers = this.#steers;
    this.#steers = [];
    await this.#run.record(
      steers.map(({ text, by }) => ({
        type: "message",
        text: this.#run.setup.redact(text),
        steer: true,
        ...(by && { by }),
      })),
      { letterIds: steers.map(({ letterId }) => letterId) },
    );
  }
}
