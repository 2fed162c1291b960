import type { Journal, Lease, Write } from "../contracts/journal.ts";
import { ThoughtloopError } from "../errors.ts";
import type { EventBody, RunEvent, Usage } from "../record/events.ts";
import { apply, fold, stateOf } from "../record/fold.ts";
import { formatOf } from "../record/format.ts";
import { summaryOf } from "../record/result.ts";
import type { State } from "../record/state.ts";

export type WriteOptions = Pick<Write, "blobs" | "letterIds" | "sync"> & { spent?: () => Usage };

/** What a new run is stored with. */
export interface FirstEvents extends Pick<Write, "blobs"> {
  bodies: readonly EventBody[];
  /** The events that a fork takes over, with their own times. */
  copied?: readonly RunEvent[];
}

/** The only way in which events are made: numbered, folded into the state, and appended under a lease. */
export class Recorder {
  readonly state: State;
  readonly lease: Lease;
  /** Appends keep their order, and none follows one that failed. */
  #written: Promise<void> = Promise.resolve();
  #isReleased = false;

  private constructor(state: State, lease: Lease) {
    this.state = state;
    this.lease = lease;
  }

  static async create(journal: Journal, id: string, { bodies, copied = [], blobs }: FirstEvents): Promise<Recorder> {
    const state = fold(id, [...copied, ...stamp(bodies, copied.length)]);
    raiseFormat(state, state.events);
    const write = { events: [...state.events], summary: summaryOf(state), blobs };
    return new Recorder(state, await journal.create(id, write));
  }

  static async claim(
    journal: Journal,
    id: string,
    read: (journal: Journal, id: string) => Promise<State> = stateOf,
  ): Promise<Recorder> {
    const lease = await journal.claim(id);
    try {
      return new Recorder(await read(journal, id), lease);
    } catch (error) {
      await lease.release();
      throw error;
    }
  }

  async record(bodies: readonly EventBody[], { spent, ...options }: WriteOptions = {}): Promise<RunEvent[]> {
    // Work that outlived its turn, such as a tool that timed out, must not reach a state that the next turn has.
    if (this.#isReleased)
      throw new ThoughtloopError("lease-lost", `Run ${this.state.id} was released, so nothing was written.`);
    const events = stamp(bodies, this.state.events.length);
    for (const event of events) apply(this.state, event);
    const write: Write = { events, summary: summaryOf(this.state, spent?.()), ...options };
    if (raiseFormat(this.state, events)) write.start = this.state.start;
    this.#written = this.#written.then(() => this.lease.append(write));
    await this.#written;
    return events;
  }

  /** Does `work`, then releases the run whatever happened. */
  async during<Value>(work: (recorder: Recorder) => Promise<Value>): Promise<Value> {
    try {
      return await work(this);
    } finally {
      this.#isReleased = true;
      await this.lease.release();
    }
  }
}

function raiseFormat({ start }: State, events: readonly RunEvent[]): boolean {
  const format = formatOf(events);
  if (format <= start.format) return false;
  start.format = format;
  return true;
}

function stamp(bodies: readonly EventBody[], lastSeq: number): RunEvent[] {
  const at = Date.now();
  return bodies.map((body, index) => ({ seq: lastSeq + index + 1, at, ...body }));
}
