import type { Letter } from "../contracts/journal.ts";
import type { EventBody } from "../record/events.ts";
import type { Recorder } from "./recorder.ts";

export type Steer = Extract<Letter, { type: "steer" }>;

export const steerEvent = ({ text, by }: Omit<Steer, "type">): EventBody => ({
  type: "message",
  text,
  steer: true,
  ...(by && { by }),
});

/** Cancels and steers from other processes. A cancel acts at once; a steer waits for the loop. */
export class Inbox {
  readonly #cancelIds: number[] = [];
  readonly #steers = new Map<number, Steer>();
  readonly #watchers = new Set<(steer: Steer) => void>();

  /** A cancel that was posted as the run ended is ignored. One that was posted as it paused still applies. */
  constructor({ state, lease }: Recorder, redact: (text: string) => string, cancel: (by?: string) => void) {
    let isStale = state.ending !== undefined && state.ending.status !== "paused";
    lease.onLetter((given, id) => {
      if (given.type === "cancel") {
        this.#cancelIds.push(id);
        if (!isStale) cancel(given.by);
        return;
      }
      const steer = { ...given, text: redact(given.text) };
      this.#steers.set(id, steer);
      for (const watcher of this.#watchers) watcher(steer);
    });
    isStale = false;
  }

  /** They leave the journal's inbox with the run's `end`. */
  get cancelIds(): readonly number[] {
    return this.#cancelIds;
  }

  /** Those that have come, and are not on record yet. */
  get steers(): Steer[] {
    return [...this.#steers.values()];
  }

  /** Returns the way to stop watching. */
  onSteer(watcher: (steer: Steer) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  takeSteers(): { events: EventBody[]; letterIds: number[] } {
    const taken = { events: this.steers.map(steerEvent), letterIds: [...this.#steers.keys()] };
    this.#steers.clear();
    return taken;
  }

  /** A steer that waits is older than a message among `events`, so the model must read it first. */
  withOlderSteers(events: readonly EventBody[]): { events: EventBody[]; letterIds: number[] } {
    const at = events.findIndex((event) => event.type === "message");
    if (at < 0) return { events: [...events], letterIds: [] };
    const steers = this.takeSteers();
    return { ...steers, events: [...events.slice(0, at), ...steers.events, ...events.slice(at)] };
  }
}
