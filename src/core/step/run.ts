import type { Journal } from "../contracts/journal.ts";
import type { ChildOptions } from "../contracts/pattern.ts";
import type { Plugin, RunView } from "../contracts/plugin.ts";
import type { Sandbox } from "../contracts/sandbox.ts";
import type { Tool } from "../contracts/tool.ts";
import { isThoughtloopError, messageOf, warn } from "../errors.ts";
import { mapTexts } from "../json.ts";
import { cancelled, failed, type Halt } from "../record/endings.ts";
import type { Call, Ending, EventBody, LiveEvent, Prompt, RunEvent, Usage, Verdict } from "../record/events.ts";
import { type Result, spentBy } from "../record/result.ts";
import type { State } from "../record/state.ts";
import { isThenable, within } from "../wait.ts";
import { askAside } from "./ask-model.ts";
import { Inbox } from "./inbox.ts";
import type { Budget } from "./limits.ts";
import type { Recorder, WriteOptions } from "./recorder.ts";
import { reserveOf, type Setup } from "./setup.ts";
import { Transcript } from "./transcript.ts";

type Listener = Pick<Plugin, "onEvent">;
type Hook = (plugin: Plugin) => Verdict | Verdict[] | undefined | Promise<Verdict | Verdict[] | undefined>;
export type VerdictEvent = Extract<EventBody, { type: "verdict" }>;

/** What came of a journaled call: its value, or else why the run must halt. An interruption leaves neither. */
export type Settled<Value> = { value: Value } | { halt: Halt | undefined };

export interface ChildOrder extends ChildOptions {
  key: string;
  member: string;
  task: string;
  callId?: string;
  /** The user's steers that it is to start with. */
  steers?(): string[];
}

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
  /** The run's parent, if that is at work in this process. */
  parent?: Run;
  /** Set in a replay: what the clock of a script said once it had made so many calls. */
  clock?(callId: string, calls: number): number | undefined;
  runChild(parent: Run, order: ChildOrder): Promise<Settled<Result>>;
}

/** By state, which may outlast a turn of a conversation. */
const transcripts = new WeakMap<State, Transcript>();

function warnOfListener(error: unknown): void {
  warn(`an onEvent listener threw, and the run continues: ${messageOf(error)}`);
}

/** A run while this process owns it. All that matters after a crash is in `state`. */
export class Run implements RunView {
  // Fixed for the run.
  readonly id: string;
  readonly setup: Setup;
  readonly host: Host;
  readonly journal: Journal;
  readonly context: unknown;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly listeners: readonly Listener[];

  // What changes, each through one writer.
  /** Written by the recorder. */
  readonly state: State;
  readonly #recorder: Recorder;
  /** Writes itself, as the journal delivers. */
  readonly inbox: Inbox;
  /** Written by `interrupt`, and added to by `addToReport`. */
  readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  #interruption: Ending | undefined;
  /** By key. A child is here from its start or resume until its `child-end`, which has its spending, is stored. */
  readonly #liveChildren = new Map<string, Run>();
  #sandbox: Sandbox | undefined;

  constructor(setup: Setup, host: Host, recorder: Recorder) {
    this.id = recorder.state.id;
    this.setup = setup;
    this.host = host;
    this.journal = host.journal;
    this.context = host.context;
    this.tools = new Map([...setup.tools, ...reserveOf(setup)]);
    this.listeners = [...new Set([...host.listeners, ...setup.plugins.filter((plugin) => plugin.onEvent)])];
    this.state = recorder.state;
    this.#recorder = recorder;
    this.signal = this.#controller.signal;
    this.inbox = new Inbox(recorder, setup.redact, (by) => this.cancel(by));
    const { parent } = this.state.start;
    if (parent && host.parent) host.parent.#liveChildren.set(parent.key, this);
  }

  redact(text: string): string {
    return this.setup.redact(text);
  }

  progress(label: string): void {
    this.emit({ runId: this.id, type: "progress", label });
  }

  readonly spent = (): Usage => spentBy(this.state, this.#liveChildren);

  get budgets(): Budget[] {
    return [...this.host.budgets, { limits: this.state.limits, spent: this.spent }];
  }

  /** The ending that awaits the run, once it has been interrupted. */
  get interruption(): Ending | undefined {
    return this.#interruption;
  }

  async transcript(prompt: Prompt): Promise<Transcript> {
    const kept = transcripts.get(this.state);
    if (kept?.isCurrent) return kept;
    const transcript = new Transcript(this.state, prompt, await this.setup.loadProtocol(prompt.protocol), this.journal);
    transcripts.set(this.state, transcript);
    return transcript;
  }

  async sandbox(): Promise<Sandbox> {
    this.#sandbox ??= await this.setup.openSandbox();
    return this.#sandbox;
  }

  /** Frees what this process holds for the run. */
  dispose(): void {
    this.#sandbox?.close();
  }

  async record(bodies: readonly EventBody[], options?: WriteOptions): Promise<void> {
    if (bodies.length > 0) this.announce(await this.store(bodies, options));
  }

  recordSteers(): Promise<void> {
    const { events, letterIds } = this.inbox.takeSteers();
    return this.record(events, { letterIds });
  }

  /** The first half of `record`. Listeners hear of the events only when they are announced. */
  store(bodies: readonly EventBody[], options?: WriteOptions): Promise<RunEvent[]> {
    for (const body of bodies) if (body.type === "child-end") this.#liveChildren.delete(body.key);
    return this.#recorder.record(bodies, { ...options, spent: this.spent });
  }

  announce(events: readonly RunEvent[]): void {
    if (this.listeners.length > 0) for (const event of events) this.emit({ ...event, runId: this.id });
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

  /** Ends every wait now, and the run at the loop's next turn. The first cause wins. */
  interrupt(ending: Ending): void {
    this.#interruption ??= ending;
    this.#controller.abort();
  }

  addToReport(text: string): void {
    const ending = this.#interruption;
    if (ending && ending.status !== "done") this.#interruption = { ...ending, report: `${ending.report}\n${text}` };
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
              : verdict.kind === "offer"
                ? verdict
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

  /** Notes on each call where its values came from. */
  async findOrigins(calls: readonly Call[]): Promise<void> {
    await this.consult("origins", (plugin) => {
      for (const call of calls) if (!call.script) call.origins = plugin.origins?.(this, call);
      return undefined;
    });
  }

  /** For what a user's code throws. Our own errors already have a code and name the fix. */
  fail(error: unknown, code: string, where: string): void {
    const cause = this.setup.redact(messageOf(error));
    const failure = isThoughtloopError(error)
      ? { code: error.code, message: cause }
      : { code, message: `${where}: ${cause}` };
    this.interrupt(failed(this.state, failure));
  }

  aside(purpose: string, request: string): Promise<string | undefined> {
    return askAside(this, purpose, request);
  }
}
