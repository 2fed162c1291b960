import type { Journal } from "../core/contracts/journal.ts";
import type { Tool } from "../core/contracts/tool.ts";
import { ThoughtloopError } from "../core/errors.ts";
import type { Json } from "../core/json.ts";
import type { LiveEvent } from "../core/record/events.ts";
import type { Result } from "../core/record/result.ts";
import type { Host } from "../core/step/run.ts";
import type { Setup } from "../core/step/setup.ts";
import { memoryJournal } from "../journals/memory.ts";
import type { ModelLike } from "../models/index.ts";
import { checkCallOptions, type Method } from "./call-options.ts";
import { runChild } from "./children.ts";
import { detach, fork, resume, run } from "./entries.ts";
import type { Forking } from "./fork-events.ts";
import { type AgentOptions, setUp } from "./options.ts";
import type { Reopening, Starting } from "./run-events.ts";
import { type RunStream, streamOf } from "./stream.ts";

export interface DriveOptions<Context = unknown> {
  /** Aborting it ends the run as `stopped`, with the reason `cancelled`. The run can be resumed. */
  signal?: AbortSignal;
  /**
   * Gets the events of the run and of its children, and token deltas. The run does not wait for it, and continues with
   * a warning if it throws. `end` arrives after the run has been released, so a listener may call `resume` at once.
   */
  onEvent?: (event: LiveEvent) => void;
  /** Passed to tools, `verify`, and the options that are functions. It is never stored, so give it again on a resume. */
  context?: Context;
}

/** An agent is immutable and keeps no state of any run, so it can serve many runs concurrently. */
export interface Agent<Answer = Json, Context = unknown> {
  readonly name: string;
  readonly journal: Journal;
  /**
   * Starts a run, and resolves when it ends or pauses. `id` defaults to a random one. Your own may have up to 128
   * letters, digits and `_.:@-`, and is rejected as `run-exists` if the journal has it already.
   */
  run(task: string, options?: DriveOptions<Context> & Starting & { id?: string }): Promise<Result<Answer>>;
  /** `run`, with its events to iterate over. Leaving the loop does not cancel the run: `signal` does. */
  stream(task: string, options?: Parameters<Agent<Answer, Context>["run"]>[1]): RunStream<Answer>;
  /** Continues a run after a pause, a crash or an outage, or with a new `message`. Otherwise it repeats the result. */
  resume(id: string, options?: DriveOptions<Context> & Reopening): Promise<Result<Answer>>;
  /** A new run that shares the first steps of another. This agent may have another model or prompt. */
  fork(id: string, options: DriveOptions<Context> & Forking & { id?: string }): Promise<Result<Answer>>;
  /** Queues a new run for workers, and returns its id. It needs a PostgreSQL journal. */
  start(task: string, options?: Starting & { id?: string }): Promise<string>;
  /** A copy with some options replaced. `limits` are merged. It shares this agent's journal, unless given another. */
  with(overrides: Partial<AgentOptions<Answer, Context>>): Agent<Answer, Context>;
  /**
   * What it was made with. For a pattern, those of the agent that it wraps. They are typed in their plain forms: where
   * one may be a function, a list of models or an AI SDK tool, read them as `AgentOptions`.
   */
  readonly options: Readonly<PlainOptions<Answer, Context>>;
}

interface PlainOptions<Answer, Context> extends AgentOptions<Answer, Context> {
  model: ModelLike;
  tools?: Record<string, Tool<Context>>;
  instructions?: string;
}

const SETUP = Symbol.for("thoughtloop.setup");

/** Creates an agent whose answer has the type of `output`. It throws on an unknown or invalid option. */
export function createAgent<Answer = Json, Context = unknown>(
  options: AgentOptions<Answer, Context> & { output: object },
): Agent<Answer, Context>;
/** Creates an agent that answers in text. It throws on an unknown or invalid option. */
export function createAgent<Answer = string, Context = unknown>(
  options: AgentOptions<Answer, Context>,
): Agent<Answer, Context>;
export function createAgent<Answer, Context>(options: AgentOptions<Answer, Context>): Agent<Answer, Context> {
  const setup = setUp(options as unknown as AgentOptions);
  const kept = { ...options, journal: options.journal ?? memoryJournal() };
  return agentOf(setup, kept, (overrides) =>
    createAgent({ ...kept, ...overrides, limits: { ...kept.limits, ...overrides.limits } }),
  );
}

/** Not public: the interface of every agent, whether a model or a pattern drives it. */
export function agentOf<Answer, Context>(
  setup: Setup,
  options: AgentOptions<Answer, Context> & { journal: Journal },
  remake: Agent<Answer, Context>["with"],
): Agent<Answer, Context> {
  const { journal } = options;
  const checked = async <Value>(method: Method, given: unknown, call: () => Promise<unknown>): Promise<Value> => {
    checkCallOptions(method, given, options as unknown as AgentOptions);
    return call() as Promise<Value>;
  };
  const agent: Agent<Answer, Context> = {
    name: setup.name,
    journal,
    options: options as PlainOptions<Answer, Context>,
    with: remake,
    run: (task, given = {}) => checked("run", given, () => run(setup, hostOf(journal, given), task, given)),
    stream: (task, given = {}) =>
      streamOf(options.output !== undefined, given?.onEvent, (onEvent) =>
        checked("stream", given, () => run(setup, hostOf(journal, { ...given, onEvent }), task, given)),
      ),
    resume: (id, given = {}) => checked("resume", given, () => resume(setup, hostOf(journal, given), id, given)),
    fork: (id, given) => checked("fork", given, () => fork(setup, hostOf(journal, given ?? {}), id, given ?? {})),
    start: (task, given = {}) => checked("start", given, () => detach(setup, journal, task, given)),
  };
  return Object.freeze(Object.defineProperty(agent, SETUP, { value: setup }));
}

export function isAgent(value: unknown): value is Agent {
  return typeof value === "object" && value !== null && SETUP in value;
}

/** Not public. */
export function setupOf(agent: unknown): Setup {
  if (isAgent(agent)) return Reflect.get(agent, SETUP);
  throw new ThoughtloopError("invalid-agent", "That is not an agent. Make one with createAgent().");
}

/** Not public. */
export function hostOf(journal: Journal, { signal, onEvent, context }: DriveOptions): Host {
  return { journal, signal, context, listeners: onEvent ? [{ onEvent }] : [], budgets: [], runChild };
}
