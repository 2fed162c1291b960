import type { LiveEvent } from "../../core/record/events.ts";
import type { Result } from "../../core/record/result.ts";
import type { DriveOptions } from "../../runtime/agent.ts";
import { CANCELLED_BY } from "../../runtime/driver.ts";
import type { Draft } from "./turns.ts";

/** Calls `run`, `resume` or `fork` with these options. */
export type Begin = (options: DriveOptions) => Promise<Result<unknown>>;

/** A run at work in this process, with the one thing that the journal cannot tell: the reply that is arriving. */
export class Work {
  readonly result: Promise<Result<unknown>>;
  /** Resolves at the run's first event, and rejects if the run cannot start or resume. */
  readonly begun: Promise<unknown>;
  /** Never rejects. */
  readonly settled: Promise<void>;
  isOver = false;
  draft: Draft | undefined;
  readonly #id: string;
  readonly #controller = new AbortController();
  readonly #effects = new Set<string>();
  readonly #watchers = new Set<(isStored: boolean) => void>();

  constructor(id: string, begin: Begin, context: unknown) {
    this.#id = id;
    const heard = new Promise((resolve) => this.watch(resolve));
    this.result = begin({ signal: this.#controller.signal, context, onEvent: (event) => this.#onEvent(event) });
    this.begun = Promise.race([heard, this.result]);
    this.settled = Promise.allSettled([this.begun, this.result]).then(() => {
      this.isOver = true;
      this.#notify(true);
    });
  }

  /** Whether a call that does more than read is running, in the run or below it. */
  get isRunningEffect(): boolean {
    return this.#effects.size > 0;
  }

  cancel(by?: string): Promise<void> {
    this.#controller.abort({ [CANCELLED_BY]: by });
    return this.settled;
  }

  /** Returns a function that stops watching. */
  watch(watcher: (isStored: boolean) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  #onEvent(event: LiveEvent): void {
    if (event.type === "action") this.#effects.add(event.callId);
    if (event.type === "observation") this.#effects.delete(event.callId);
    if (event.runId === this.#id && event.type === "model-error") this.draft = undefined;
    if (event.runId === this.#id && event.type === "delta") {
      if (this.draft?.step !== event.step)
        this.draft = { step: event.step, reasoning: "", text: "", inputs: new Map() };
      const { draft } = this;
      if (event.channel !== "input") draft[event.channel] += event.text;
      else {
        const text = (draft.inputs.get(event.callId)?.text ?? "") + event.json;
        draft.inputs.set(event.callId, { tool: event.tool, text });
      }
    }
    this.#notify("seq" in event);
  }

  #notify(isStored: boolean): void {
    for (const watcher of this.#watchers) watcher(isStored);
  }
}
