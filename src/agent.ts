import type { Halt } from "./core/endings.ts";
import { ThoughtloopError } from "./core/errors.ts";
import type { Limits, LiveEvent } from "./core/events.ts";
import type { Journal } from "./core/journal.ts";
import type { Json } from "./core/json.ts";
import { type Budget, priceUnknown } from "./core/limits.ts";
import { loop } from "./core/loop.ts";
import {
  checkSameAgent,
  type Forking,
  forkEvents,
  isSettled,
  type Reopening,
  reopenEvents,
  type StartOptions,
  startEvent,
} from "./core/opening.ts";
import { Recorder } from "./core/recorder.ts";
import { type Result, resultOf, statusOf } from "./core/result.ts";
import { type Host, Run } from "./core/run.ts";
import { memberAt, type Setup } from "./core/setup.ts";
import { fold, type State } from "./core/state.ts";
import { addUsage } from "./core/usage.ts";
import { memoryJournal } from "./journals/memory.ts";
import { type AgentOptions, setUp } from "./options.ts";

export interface DriveOptions<Context = unknown> {
  signal?: AbortSignal;
  /** Gets the events of the run and of its children, and token deltas. */
  onEvent?: (event: LiveEvent) => void;
  /** Passed to tools and `verify`. It is never stored, so give it again on a resume. */
  context?: Context;
}

export interface Agent<Answer = Json, Context = unknown> {
  readonly name: string;
  readonly journal: Journal;
  run(task: string, options?: DriveOptions<Context> & StartOptions & { id?: string }): Promise<Result<Answer>>;
  /** Continues a run that crashed, paused, was cancelled or met an outage. For any other ending, gives the result again. */
  resume(id: string, options?: DriveOptions<Context> & Reopening): Promise<Result<Answer>>;
  /** A new run that shares the first steps of another. This agent may have another model or prompt. */
  fork(id: string, options: DriveOptions<Context> & Forking & { id?: string }): Promise<Result<Answer>>;
  /** Leaves a new run to workers, and gives its id. The journal must have a queue. */
  start(task: string, options?: StartOptions & { id?: string }): Promise<string>;
  /** A copy with some options replaced. `limits` are merged. It shares this agent's journal, unless given another. */
  with(overrides: Partial<AgentOptions<Answer, Context>>): Agent<Answer, Context>;
  /** What it was made with. For a pattern, those of the agent that it wraps. */
  readonly options: Readonly<AgentOptions<Answer, Context>>;
}

const SETUP = Symbol.for("thoughtloop.setup");

export function createAgent<Answer = string, Context = unknown>(
  options: AgentOptions<Answer, Context>,
): Agent<Answer, Context> {
  const setup = setUp(options as unknown as AgentOptions);
  const kept = { ...options, journal: options.journal ?? memoryJournal() };
  return agentOf(setup, kept, (overrides) =>
    createAgent({ ...kept, ...overrides, limits: { ...kept.limits, ...overrides.limits } }),
  );
}

/** Not public: the front of every agent, whether a model or a pattern drives it. */
export function agentOf<Answer, Context>(
  setup: Setup,
  options: AgentOptions<Answer, Context> & { journal: Journal },
  remake: Agent<Answer, Context>["with"],
): Agent<Answer, Context> {
  const { journal } = options;
  const typed = (result: Promise<Result>): Promise<Result<Answer>> => result as Promise<Result<Answer>>;
  const agent: Agent<Answer, Context> = {
    name: setup.name,
    journal,
    options,
    with: remake,
    run: (task, given = {}) => typed(run(setup, hostOf(journal, given), task, given)),
    resume: (id, given = {}) => typed(resume(setup, hostOf(journal, given), id, given)),
    fork: (id, given) => typed(fork(setup, hostOf(journal, given ?? {}), id, given ?? {})),
    start: (task, given = {}) => detach(setup, journal, task, given),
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

function hostOf(journal: Journal, { signal, onEvent, context }: DriveOptions): Host {
  return { journal, signal, context, listeners: onEvent ? [{ onEvent }] : [], budgets: [] };
}

function idOf({ id }: { id?: string }): string {
  if (id === undefined)
    return Array.from({ length: 12 }, () => "0123456789abcdefghjkmnpqrstvwxyz"[Math.floor(Math.random() * 32)]).join(
      "",
    );
  if (typeof id === "string" && /^\w[\w.:@-]{0,127}$/.test(id)) return id;
  throw new ThoughtloopError(
    "invalid-id",
    `"${id}" cannot be a run's id. Use up to 128 letters, digits and "_.:@-", starting with a letter or digit.`,
  );
}

/** Refuses a `usd` limit that could not be kept. A model that cannot be reached is left for the run to report. */
async function checkPrices(
  setup: Setup,
  limits: Limits | undefined,
  signal = new AbortController().signal,
): Promise<void> {
  if (limits?.usd === undefined) return;
  const info = setup.pattern ? undefined : await (setup.model.describe?.({ signal }).catch(() => undefined) ?? {});
  if (info && !("price" in info && info.price)) throw priceUnknown(setup.model.spec);
  for (const member of setup.members.values()) await checkPrices(member, limits, signal);
}

function resultAt(state: State, halt: Halt): Result {
  if (halt.status === "handoff") throw new Error("Only a worker hands a run off.");
  return resultOf(state, halt);
}

function driveNew(setup: Setup, host: Host, recorder: Recorder): Promise<Result> {
  return recorder.during(async ({ state }) => {
    const live = new Run(setup, host, recorder);
    live.announce();
    return resultAt(state, await loop(live));
  });
}

async function run(setup: Setup, host: Host, task: string, options: StartOptions & { id?: string }): Promise<Result> {
  const start = startEvent(setup, task, options);
  await checkPrices(setup, start.limits, host.signal);
  return driveNew(setup, host, await Recorder.create(host.journal, idOf(options), [start]));
}

async function resume(setup: Setup, host: Host, id: string, options: Reopening): Promise<Result> {
  await checkPrices(setup, options.limits, host.signal);
  return (await Recorder.claim(host.journal, id)).during(async (recorder) => {
    const { state } = recorder;
    const { parent } = state.start;
    if (parent)
      throw new ThoughtloopError("child-run", `Run ${id} is a child. Resume its root, ${parent.rootId}, or fork it.`);
    const live = new Run(setup, host, recorder);
    const opening = reopenEvents(state, options, setup.redact);
    const raises =
      state.ending?.status !== "done" &&
      Object.entries(options.limits ?? {}).some(
        ([name, value]) => value !== undefined && value !== state.limits[name as keyof Limits],
      );
    if (state.ending && opening.length === 1 && !raises && (await isSettled(live)))
      return resultOf(state, state.ending);
    checkSameAgent(setup, state);
    return resultAt(state, await loop(live, opening));
  });
}

async function fork(root: Setup, host: Host, id: string, options: Forking & { id?: string }): Promise<Result> {
  const source = fold(id, await host.journal.read(id));
  const setup = memberAt(root, source.start.parent?.path ?? []) ?? root;
  const { copied, bodies } = forkEvents(setup, source, options);
  await checkPrices(setup, { ...setup.limits, ...options.limits }, host.signal);
  return driveNew(setup, host, await Recorder.create(host.journal, idOf(options), bodies, copied));
}

async function detach(
  setup: Setup,
  journal: Journal,
  task: string,
  options: StartOptions & { id?: string },
): Promise<string> {
  if (!journal.hasQueue)
    throw new ThoughtloopError(
      "no-queue",
      "Only a PostgreSQL journal has workers to leave a run to. Use one, or run it here.",
    );
  const start = startEvent(setup, task, options);
  await checkPrices(setup, start.limits);
  const recorder = await Recorder.create(journal, idOf(options), [start, { type: "handoff", until: "worker" }]);
  return recorder.during(async ({ state }) => state.id);
}

/**
 * Not public: a worker's stretch of one queued run, a root or a child of `agent`. Gives the status that it leaves.
 * `handBack` aborts to let go after the current step. It rejects with `agent-changed` before writing anything.
 */
export async function work(
  agent: Agent,
  id: string,
  options: DriveOptions & { handBack: AbortSignal },
): Promise<ReturnType<typeof statusOf>> {
  const { journal } = agent;
  return (await Recorder.claim(journal, id)).during(async (recorder) => {
    const { state } = recorder;
    if (state.ending) return statusOf(state);
    const setup = memberAt(setupOf(agent), state.start.parent?.path ?? []);
    if (setup?.name !== state.start.agent) {
      throw new ThoughtloopError(
        "agent-changed",
        `Run ${id} needs the agent "${state.start.agent}". Start a worker that has it.`,
      );
    }
    checkSameAgent(setup, state);
    const host = {
      ...hostOf(journal, options),
      handBack: options.handBack,
      budgets: await ancestorBudgets(journal, state),
    };
    await loop(new Run(setup, host, recorder), [{ type: "resume" }]);
    return statusOf(state);
  });
}

/** Siblings spend on other machines, so the journal is the only place where the sum can be seen. */
async function ancestorBudgets(journal: Journal, { start }: State): Promise<Budget[]> {
  if (!start.parent) return [];
  const parent = fold(start.parent.runId, await journal.read(start.parent.runId));
  const spent: Budget["spent"] = async () => {
    const children = await journal.list({ parentId: parent.id, limit: Number.MAX_SAFE_INTEGER });
    return children.reduce((sum, child) => addUsage(sum, child.usage), parent.usage);
  };
  return [...(await ancestorBudgets(journal, parent)), { limits: parent.limits, spent }];
}
