// A child run is a journaled action of its parent, under a key. Patterns and teams are both made of this.

import { asText, isObject } from "../json.ts";
import { type Halt, stopped } from "../record/endings.ts";
import type { Decision, Ending, EventBody, Failure, Limits } from "../record/events.ts";
import { type Result, resultOf, spentBy } from "../record/result.ts";
import { type Action, askingKey, openActions, type State, stateOf } from "../record/state.ts";
import { pendingOf } from "./approval.ts";
import { cancelIfOpen, familyOf, hasChild, meanwhile, spentByAll } from "./family.ts";
import { steerEvent } from "./inbox.ts";
import { budgetSpent } from "./limits.ts";
import { observe } from "./observe.ts";
import {
  checkSameAgent,
  forkEvents,
  isSettled,
  reopenEvents,
  type StartOptions,
  startEvent,
  TO_WORKER,
} from "./opening.ts";
import { Recorder } from "./recorder.ts";
import { Run } from "./run.ts";
import { memberNamed, type Setup } from "./setup.ts";

export interface ChildOptions extends Pick<StartOptions, "limits" | "seed"> {
  /** Start as a fork of this earlier child. */
  fork?: { runId: string; afterStep: number; message?: string };
}

/** The loop itself. It is passed in, because the loop calls on this file too. */
export type Loop = (run: Run, opening?: readonly EventBody[]) => Promise<Halt>;
export type Settled<Value> = { value: Value } | { halt: Halt | undefined };
interface Order extends ChildOptions {
  key: string;
  member: string;
  task: string;
  callId?: string;
}

/** An order with its agent and its run's id. `exists`: an earlier try got as far as storing that run. */
interface Placed extends Order {
  setup: Setup;
  runId: string;
  exists: boolean;
}

/** These are no fault of a child's task: its siblings would meet them too, and the user can mend them. */
const NO_ACCESS = ["authentication", "permission", "quota", "not-found", "model-not-found"];
const canBeMended = ({ provider, code }: Failure): boolean => provider === "outage" || NO_ACCESS.includes(code);

/** Records a run's opening with what its children did meanwhile, and ends those that a message has left behind. */
export async function takeUp(run: Run, opening: readonly EventBody[]): Promise<void> {
  const { state, journal } = run;
  const news = await meanwhile(journal, state);
  await run.record(opening.map((event) => (event.type === "resume" ? { ...event, ...news } : event)));

  const isWanted = (key: string): boolean =>
    key.startsWith(`${state.turn.n}/`) || openActions(state).some(({ callId }) => callId === key);
  if ([...state.openChildren.keys()].every(isWanted)) return;
  for (const [key, child] of (await familyOf(journal, state)).open) {
    if (isWanted(key)) continue;
    const status = (await cancelIfOpen(journal, child.state.id))
      ? "stopped"
      : (child.state.ending?.status ?? "stopped");
    await run.record([{ type: "child-end", key, status, usage: spentByAll(child), final: true }]);
  }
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

export async function runChild(parent: Run, order: Order, loop: Loop): Promise<Settled<Result>> {
  const { state, journal } = parent;
  const { key } = order;
  const setup = memberNamed(parent.setup, order.member);
  const known = state.children.get(key);
  if (known?.status === "final") {
    const child = await stateOf(journal, known.runId);
    const end = child.events.findLast((event) => event.type === "end");
    if (end) return { value: resultOf(child, end.ending) };
  }
  if (parent.interruption) return { halt: undefined };
  const spent = known ? undefined : await budgetSpent(parent.budgets);
  if (spent) return { halt: stopped(state, "limit", spent.why, spent.limit) };

  // No wait may come between taking a number and announcing it, since siblings start side by side.
  const runId = known?.runId ?? `${parent.id}.${state.children.size + 1}`;
  const placed: Placed = { ...order, setup, runId, exists: false };
  if (known) placed.exists = await hasChild(journal, state, runId);
  else await announce(parent, placed);
  const child = await (parent.host.handBack ? onWorkers(parent, placed) : inProcess(parent, placed, loop));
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

function announce(parent: Run, { key, runId, member, task, callId, setup }: Placed): Promise<void> {
  return parent.record([{ type: "child", key, childId: runId, member, task: setup.redact(task), callId }]);
}

/** Whether a child's ending is the parent's too, and no result: it would have gone on but for something outside it. */
async function cutsParentShort(parent: Run, ending: Ending): Promise<boolean> {
  if (ending.status === "paused") return true;
  if (ending.status === "failed") return canBeMended(ending.error);
  if (ending.status === "done") return false;
  if (ending.reason === "cancelled") return true;
  return (ending.limit === "tokens" || ending.limit === "usd") && (await budgetSpent(parent.budgets)) !== undefined;
}

async function create(parent: Run, placed: Placed, more: EventBody[] = []): Promise<Recorder> {
  const { journal, state } = parent;
  const { key, member, task, fork, setup, runId, seed = state.start.seed } = placed;
  const above = state.start.parent;
  const place = { runId: parent.id, rootId: above?.rootId ?? parent.id, key, path: [...(above?.path ?? []), member] };
  const options = { limits: limitsOf(parent, placed), seed };
  const source = fork && (await stateOf(journal, fork.runId));
  const { copied, bodies } = source
    ? await forkEvents(setup, journal, source, { ...options, ...fork }, place)
    : { copied: [], bodies: [startEvent(setup, task, options, place)] };
  const steers = parent.setup.pattern ? [...state.turn.steers, ...parent.steers.map(({ text }) => text)] : [];
  const unheard = steers.filter((text) => !source?.turn.steers.includes(text)).map((text) => steerEvent(text));
  return Recorder.create(journal, runId, [...bodies, ...unheard, ...more], copied);
}

function limitsOf({ setup, host, state }: Run, { limits, setup: member }: Placed): Limits {
  const given = { ...limits };
  // A pattern takes no steps, so a step limit that the user gave it is meant for its members.
  if (setup.pattern) given.steps ??= state.limits.steps;
  // On workers no parent is there to watch the clock, so the child takes what is left of it.
  if (host.handBack && state.limits.timeMs !== undefined)
    given.timeMs = Math.min(member.limits.timeMs ?? Infinity, Math.max(1, state.limits.timeMs - state.turn.ms));
  return given;
}

function decisionsFor(parent: Run, child: State): Decision[] {
  return pendingOf(child).flatMap((call) => parent.state.handedDown.get(askingKey(call)) ?? []);
}

async function inProcess(parent: Run, placed: Placed, loop: Loop): Promise<State> {
  const { key, setup, runId, exists } = placed;
  const recorder = await (exists ? Recorder.claim(parent.journal, runId) : create(parent, placed));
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
    if (state.ending?.status === "failed" && !canBeMended(state.ending.error)) return;
    checkSameAgent(setup, state);
    if (!exists) child.announce();
    await loop(child, exists ? reopenEvents(state, { decisions }, setup.redact) : []);
  });
  return state;
}

/** Queues the child if it is new or can go on, and gives its state as it stands. Its `end` wakes the parent. */
async function onWorkers(parent: Run, placed: Placed): Promise<State> {
  const { key, setup, runId, exists } = placed;
  const { journal } = parent;
  if (!exists) return (await create(parent, placed, [TO_WORKER])).during(async ({ state }) => state);
  const seen = await stateOf(journal, runId);
  const isRetry = seen.ending?.status !== "paused" && parent.state.children.get(key)?.status === "reported";
  if (!seen.ending || !(isRetry || decisionsFor(parent, seen).length > 0)) return seen;
  await announce(parent, placed);
  return (await Recorder.claim(journal, runId)).during(async (recorder) => {
    const { state } = recorder;
    await recorder.record([
      ...reopenEvents(state, { decisions: decisionsFor(parent, state) }, setup.redact),
      TO_WORKER,
    ]);
    return state;
  });
}
