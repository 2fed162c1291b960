import type { Journal } from "../contracts/journal.ts";
import type { Plugin, RunView } from "../contracts/plugin.ts";
import type { Tool } from "../contracts/tool.ts";
import { isModelError, isThoughtloopError, messageOf } from "../errors.ts";
import { mapTexts } from "../json.ts";
import { cancelled, failed } from "../record/endings.ts";
import type { Ending, EventBody, EventOf, LiveEvent, Usage, Verdict } from "../record/events.ts";
import { spentBy } from "../record/result.ts";
import type { State } from "../record/state.ts";
import { usageOf } from "../record/usage.ts";
import { isThenable, within } from "../wait.ts";
import { askModel } from "./ask-model.ts";
import { type Budget, budgetSpent } from "./limits.ts";
import type { Recorder, WriteOptions } from "./recorder.ts";
import type { Setup } from "./setup.ts";
import type { Transcript } from "./transcript.ts";

type Listener = Pick<Plugin, "onEvent">;
type Hook = (plugin: Plugin) => Verdict | Verdict[] | undefined | Promise<Verdict | Verdict[] | undefined>;
export type VerdictEvent = Extract<EventBody, { type: "verdict" }>;

/** What a run gets from whoever drives it: the caller, a worker, or its parent. */
export interface Host {
  journal: Journal;
  signal?: AbortSignal;
  context?: unknown;
  listeners: readonly Listener[];
  /** Those of its ancestors. */
  budgets: readonly Budget[];
  /** Set on a worker: children go to the queue, and when this aborts the run is handed back after its current step. */
  handBack?: AbortSignal;
}

function warnOfListener(error: unknown): void {
  console.warn(`thoughtloop: an onEvent listener threw, and the run goes on: ${messageOf(error)}`);
}

/** A run while this process owns it. All that matters after a crash is in `state`; the rest is means. */
export class Run implements RunView {
  readonly setup: Setup;
  readonly host: Host;
  readonly id: string;
  readonly state: State;
  readonly journal: Journal;
  readonly context: unknown;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly signal: AbortSignal;
  readonly listeners: readonly Listener[];
  readonly liveChildren: Map<string, Run> = new Map();
  readonly recorder: Recorder;
  /** Steers that have come, and are not on record yet. */
  readonly steers: { text: string; by?: string; letterId: number }[] = [];
  transcript?: Transcript;
  /** The ending that awaits the run, once something has broken in on it. */
  interruption?: Ending;
  readonly #controller = new AbortController();

  constructor(setup: Setup, host: Host, recorder: Recorder) {
    this.setup = setup;
    this.host = host;
    this.recorder = recorder;
    this.state = recorder.state;
    this.id = recorder.state.id;
    this.journal = host.journal;
    this.context = host.context;
    this.tools = setup.tools;
    this.signal = this.#controller.signal;
    this.listeners = [...new Set([...host.listeners, ...setup.plugins.filter((plugin) => plugin.onEvent)])];
  }

  readonly spent = (): Usage => spentBy(this.state, this.liveChildren);

  get budgets(): Budget[] {
    return [...this.host.budgets, { limits: this.state.limits, spent: this.spent }];
  }

  async record(bodies: readonly EventBody[], options?: WriteOptions): Promise<void> {
    if (bodies.length === 0) return;
    const events = await this.recorder.record(bodies, { ...options, spent: this.spent });
    if (this.listeners.length > 0) for (const event of events) this.emit({ ...event, runId: this.id });
  }

  /** Tells the listeners of the events that a new run was created with. Of a fork's, only its own. */
  announce(): void {
    const { events, start, fork } = this.state;
    for (const event of fork ? [start, ...events.slice(fork.seq - 1)] : events) this.emit({ ...event, runId: this.id });
  }

  emit(event: LiveEvent): void {
    for (const listener of this.listeners) {
      try {
        const returned: unknown = listener.onEvent?.(event);
        if (isThenable(returned)) returned.then(undefined, warnOfListener);
      } catch (error) {
        warnOfListener(error);
      }
    }
  }

  /** Ends every wait now, and the run at the loop's next turn. The first cause stands. */
  interrupt(ending: Ending): void {
    this.interruption ??= ending;
    this.#controller.abort();
  }

  cancel(by?: string): void {
    this.interrupt(cancelled(this.state, by));
  }

  /**
   * Gathers verdicts, to be recorded with their cause. It never throws, so that the cause is recorded regardless.
   * `take` sees each verdict before the next plugin is asked.
   */
  async consult(
    name: keyof Plugin,
    hook: Hook,
    callId?: string,
    take?: (verdict: Verdict) => Verdict,
  ): Promise<VerdictEvent[]> {
    const { redact } = this.setup;
    const events: VerdictEvent[] = [];
    for (const plugin of this.setup.plugins.filter((each) => each[name])) {
      try {
        const given = hook(plugin);
        if (given === undefined) continue;
        for (const verdict of [(await within(given, this.signal)) ?? []].flat()) {
          const clean =
            verdict.kind === "mark"
              ? { ...verdict, data: mapTexts(verdict.data, redact) }
              : { ...verdict, text: redact(verdict.text) };
          events.push({
            type: "verdict",
            plugin: plugin.name,
            verdict: take?.(clean) ?? clean,
            ...(callId && { callId }),
          });
        }
      } catch (error) {
        this.fail(error, "plugin-error", `The plugin "${plugin.name}" threw in ${name}`);
      }
    }
    return events;
  }

  /** For what a user's code throws. Our own errors already have a code and a mend. */
  fail(error: unknown, code: string, where: string): void {
    const cause = this.setup.redact(messageOf(error));
    const failure = isThoughtloopError(error)
      ? { code: error.code, message: cause }
      : { code, message: `${where}: ${cause}` };
    this.interrupt(failed(this.state, failure));
  }

  async aside(purpose: string, given: string): Promise<string | undefined> {
    const request = this.setup.redact(given);
    const textOf = ({ reply }: Pick<EventOf<"aside">, "reply">): string | undefined =>
      (reply.stop === "end" && reply.text.replace(/^.*<\/think>/s, "").trim()) || undefined;
    const earlier = this.state.turn.aside;
    if (earlier?.request === request) return textOf(earlier);
    if (await budgetSpent(this.budgets)) return undefined;
    const asked = await askModel(this, { system: "", messages: [{ role: "user", text: request }] });
    if (!asked || isModelError(asked)) return undefined;
    // A pattern has no prompt on record to hold the price.
    const info = this.state.prompt?.info ?? (await this.setup.model.describe?.({ signal: this.signal }));
    const usage = usageOf(asked.reply, "", info?.price, () => request.length);
    await this.record([{ type: "aside", purpose, request, ...asked, usage }]);
    return textOf(asked);
  }
}
