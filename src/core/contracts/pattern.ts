import type { Json } from "../json.ts";
import type { Ending, Limits } from "../record/events.ts";
import type { Result } from "../record/result.ts";

/** Code that takes the model's place, and reaches an ending by running other agents. */
export interface Pattern {
  name: string;
  /** It is run again from its start on a resume, so given the same results it must ask for the same keys. */
  script(scope: Scope): Promise<Ending>;
}

export interface Scope {
  /** The user's latest message, after the conversation so far. */
  readonly task: string;
  readonly signal: AbortSignal;
  readonly context: unknown;
  /**
   * Runs a member, or gives the result that it has on record. If the child pauses, or is cut short by a shared limit,
   * a cancel or an outage, this never settles: the parent ends in the same way, and can be resumed.
   */
  child(key: string, member: string, task: string, options?: ChildOptions): Promise<Result>;
  /** Records what `produce` gives, under `name`, and gives the same after a resume. */
  once<Data extends Json>(key: string, name: string, produce: () => Data | Promise<Data>): Promise<Data>;
}

export interface ChildOptions {
  limits?: Limits;
  seed?: number;
  /** Start as a fork of this earlier child. */
  fork?: { runId: string; afterStep: number; message?: string };
}
