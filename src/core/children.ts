// A child run is a journaled action of its parent, under a key. Patterns and teams are both made of this.
import { pendingOf } from "./approval.ts";
import { firstHalt, type Halt, stopped } from "./endings.ts";
import { ThoughtloopError } from "./errors.ts";
import type { Decision, Ending, EventBody } from "./events.ts";
import { asText, isObject, type Json } from "./json.ts";
import { budgetSpent } from "./limits.ts";
import { observe } from "./observe.ts";
import { checkSameAgent, forkEvents, isSettled, reopenEvents, type StartOptions, startEvent } from "./opening.ts";
import { Recorder } from "./recorder.ts";
import { type Result, resultOf, spentBy } from "./result.ts";
import { Run } from "./run.ts";
import type { Setup } from "./setup.ts";
import { type Action, askingKey, fold, type State } from "./state.ts";
import { onAbort, within } from "./wait.ts";

/** What a pattern works with. Given the same results it must ask for the same keys, since it is run again on a resume. */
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

export interface ChildOptions extends Pick<StartOptions, "limits" | "seed"> {
  /** Start as a fork of this earlier child. */
  fork?: { runId: string; afterStep: number; message?: string };
}

/** The loop itself. It is passed in, because the loop calls on this file too. */
type Loop = (run: Run, opening?: readonly EventBody[]) => Promise<Halt>;
type Settled<Value> = { value: Value } | { halt: Halt | undefined };
interface Order extends ChildOptions {
  key: string;
  member: string;
  task: string;
  callId?: string;
}

/** Runs a pattern's code until it gives an ending, or until all that it waits for has halted. */
export function conduct(run: Run, pattern: NonNullable<Setup["pattern"]>, loop: Loop): Promise<Halt | undefined> {
  const { state, signal, context } = run;
  const keyOf = (key: string): string => `${state.turn.n}/${key}`;
  return new Promise((resolve, reject) => {
    const halts: (Halt | undefined)[] = [];
    const errors: unknown[] = [];
    let ending: Ending | undefined;
    let busy = 0;
    // A turn of the event loop later, the pattern has had its chance to start more work.
    const closeIfIdle = (): void =>
      void setImmediate(() => {
        if (busy > 0) return;
        if (errors.length > 0) reject(errors[0]);
        else if (ending || run.interruption || halts.length > 0)
          resolve(run.interruption ?? ending ?? firstHalt(halts));
      });
    const track = <Value>(work: Promise<Settled<Value>>): Promise<Value> =>
      new Promise((give) => {
        busy++;
        work
          .then((settled) => ("value" in settled ? give(settled.value) : halts.push(settled.halt)))
          .catch((error) => errors.push(error))
          .finally(() => {
            busy--;
            closeIfIdle();
          });
      });
    const scope: Scope = {
      task: conversationOf(state),
      signal,
      context,
      child: (key, member, task, options) => track(runChild(run, { ...options, key: keyOf(key), member, task }, loop)),
      once: (key, name, produce) => track(once(run, keyOf(key), name, produce)),
    };
    onAbort(signal, closeIfIdle);
    pattern
      .conduct(scope)
      .then((given) => {
        ending = given;
      })
      .catch((error) => run.fail(error, "pattern-error", `The ${pattern.name} pattern threw`))
      .finally(closeIfIdle);
  });
}

function conversationOf({ start, events, turn }: State): string {
  if (turn.n === 1) return start.task;
  const lines = events.flatMap((event) => {
    if (event.type === "message" && !event.steer) return [`User: ${event.text}`];
    return event.type === "end" && event.ending.status === "done" ? [`Answer: ${asText(event.ending.answer)}`] : [];
  });
  return [`Earlier in this conversation:\nUser: ${start.task}`, ...lines.slice(0, -1), `\nNow: ${turn.task}`].join(
    "\n",
  );
}

async function once<Data extends Json>(
  run: Run,
  key: string,
  name: string,
  produce: () => Data | Promise<Data>,
): Promise<Settled<Data>> {
  if (!run.state.marks.has(key)) {
    let data: Json;
    try {
      data = JSON.parse(run.setup.redact(JSON.stringify(await within(produce(), run.signal))));
    } catch (error) {
      run.fail(error, "pattern-error", `The ${name} step threw`);
      return { halt: undefined };
    }
    await run.record([{ type: "mark", key, name, data }]);
  }
  return { value: run.state.marks.get(key) as Data };
}

/** A call to an agent that serves as a tool. Its answer, or its report, is the observation. */
export async function delegate(run: Run, action: Action, loop: Loop): Promise<Halt | undefined> {
  const { callId, tool, input } = action;
  const task = isObject(input) && typeof input.task === "string" && input.task.trim() ? input.task : asText(input);
  const settled = await runChild(run, { key: callId, callId, member: tool, task }, loop);
  if (!("value" in settled)) return run.interruption ?? settled.halt;
  const { ms, sources, ...ending } = settled.value;
  if (ending.status !== "done")
    return observe(run, action, { text: `${tool} gave no answer. ${ending.report}`, error: "failed", ms });
  return observe(run, action, { text: asText(ending.answer), ms, ...(sources.length > 0 && { sources }) });
}

async function runChild(parent: Run, order: Order, loop: Loop): Promise<Settled<Result>> {
  const { state, journal } = parent;
  const { key, member, task, callId } = order;
  const setup = parent.setup.members.get(member);
  if (!setup)
    throw new ThoughtloopError("agent-changed", `The agent "${parent.setup.name}" has no member "${member}".`);
  const known = state.children.get(key);
  if (known?.status === "final") {
    const child = fold(known.runId, await journal.read(known.runId));
    const end = child.events.findLast((event) => event.type === "end");
    if (end) return { value: resultOf(child, end.ending) };
  }
  if (parent.interruption) return { halt: undefined };
  const spent = known ? undefined : await budgetSpent(parent.budgets);
  if (spent) return { halt: stopped(state, "limit", spent.why, spent.limit) };

  const runId = state.children.get(key)?.runId ?? `${parent.id}.${state.children.size + 1}`;
  const announce = (): Promise<void> =>
    parent.record([{ type: "child", key, childId: runId, member, task: setup.redact(task), callId }]);
  if (!known) await announce();
  const exists = known !== undefined && (await journal.find(runId)) !== undefined;
  const child = parent.host.handBack
    ? await onWorkers(parent, setup, order, runId, exists, announce)
    : await inProcess(
        parent,
        setup,
        order,
        await (exists ? Recorder.claim(journal, runId) : create(parent, setup, order, runId)),
        exists,
        loop,
      );
  if (!child.ending) return { halt: { status: "handoff", until: "children" } };

  const { ending } = child;
  const final = !(await cutsParentShort(parent, ending));
  const sources = [...child.sources.values()];
  const end: EventBody = {
    type: "child-end",
    key,
    status: ending.status,
    usage: spentBy(child),
    ...(sources.length > 0 && { sources }),
    ...(final && { final }),
  };
  parent.liveChildren.delete(key);
  await parent.record([end]);
  return final ? { value: resultOf(child, ending) } : { halt: ending };
}

/** Whether a child's ending is the parent's too, and no result: it would have gone on but for something outside it. */
async function cutsParentShort(parent: Run, ending: Ending): Promise<boolean> {
  if (ending.status === "paused") return true;
  if (ending.status === "failed") return ending.error.provider === "outage";
  if (ending.status === "done") return false;
  if (ending.reason === "cancelled") return true;
  return (ending.limit === "tokens" || ending.limit === "usd") && (await budgetSpent(parent.budgets)) !== undefined;
}

async function create(
  parent: Run,
  setup: Setup,
  order: Order,
  runId: string,
  more: EventBody[] = [],
): Promise<Recorder> {
  const { journal, state } = parent;
  const { key, member, task, fork, seed = state.start.seed } = order;
  const above = state.start.parent;
  const place = { runId: parent.id, rootId: above?.rootId ?? parent.id, key, path: [...(above?.path ?? []), member] };
  // A pattern takes no steps, so a step limit that the user gave it is meant for its members.
  const steps = order.limits?.steps ?? (parent.setup.pattern && state.limits.steps);
  const options = { limits: { ...order.limits, steps }, seed };
  if (!fork) return Recorder.create(journal, runId, [startEvent(setup, task, options, place), ...more]);
  const source = fold(fork.runId, await journal.read(fork.runId));
  const { copied, bodies } = forkEvents(setup, source, { ...options, ...fork }, place);
  return Recorder.create(journal, runId, [...bodies, ...more], copied);
}

function decisionsFor(parent: Run, child: State): Decision[] {
  return pendingOf(child).flatMap((call) => parent.state.handedDown.get(askingKey(call)) ?? []);
}

async function inProcess(
  parent: Run,
  setup: Setup,
  { key }: Order,
  recorder: Recorder,
  exists: boolean,
  loop: Loop,
): Promise<State> {
  const { state } = recorder;
  const child = new Run(
    setup,
    { ...parent.host, signal: parent.signal, listeners: parent.listeners, budgets: parent.budgets },
    recorder,
  );
  parent.liveChildren.set(key, child);
  await recorder.during(async () => {
    const decisions = decisionsFor(parent, state);
    if (decisions.length === 0 && (await isSettled(child))) return;
    // It ended for good just before a crash, so its parent has yet to hear of it.
    if (state.ending?.status === "failed" && state.ending.error.provider !== "outage") return;
    checkSameAgent(setup, state);
    if (!exists) child.announce();
    await loop(child, exists ? reopenEvents(state, { decisions }, setup.redact) : []);
  });
  return state;
}

/** Queues the child if it is new or can go on, and gives its state as it stands. Its `end` wakes the parent. */
async function onWorkers(
  parent: Run,
  setup: Setup,
  order: Order,
  runId: string,
  exists: boolean,
  announce: () => Promise<void>,
): Promise<State> {
  const { journal } = parent;
  const toWorker: EventBody = { type: "handoff", until: "worker" };
  if (!exists) return (await create(parent, setup, order, runId, [toWorker])).during(async ({ state }) => state);
  const seen = fold(runId, await journal.read(runId));
  const isRetry = seen.ending?.status !== "paused" && parent.state.children.get(order.key)?.status === "reported";
  if (!seen.ending || !(isRetry || decisionsFor(parent, seen).length > 0)) return seen;
  await announce();
  return (await Recorder.claim(journal, runId)).during(async (recorder) => {
    const { state } = recorder;
    await recorder.record([...reopenEvents(state, { decisions: decisionsFor(parent, state) }, setup.redact), toWorker]);
    return state;
  });
}
