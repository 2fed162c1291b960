// A child run is a journaled action of its parent, under a key. Patterns and teams are both made of this.

import { stopped } from "../core/record/endings.ts";
import type { Decision, Ending, EventBody, Failure, Limits } from "../core/record/events.ts";
import { stateOf } from "../core/record/fold.ts";
import { type Result, resultOf, spentBy } from "../core/record/result.ts";
import { askingKey, type State } from "../core/record/state.ts";
import { pendingOf } from "../core/step/approval.ts";
import { attachmentsIn } from "../core/step/attachments.ts";
import { steerEvent } from "../core/step/inbox.ts";
import { budgetSpent } from "../core/step/limits.ts";
import { type FirstEvents, Recorder } from "../core/step/recorder.ts";
import type { ChildOrder, Run, Settled } from "../core/step/run.ts";
import { memberNamed, type Setup } from "../core/step/setup.ts";
import type { Attached } from "./attachments.ts";
import { drive } from "./driver.ts";
import { hasChild } from "./family.ts";
import { forkEvents } from "./fork-events.ts";
import { isSettled, queue, reopenEvents, startEvent, TO_WORKER } from "./run-events.ts";

/** An order with its agent and its run's id. `exists`: an earlier try got as far as storing that run. */
interface ChildRun extends ChildOrder {
  setup: Setup;
  runId: string;
  exists: boolean;
}

/** These are no fault of a child's task: its siblings would meet them too, and the user can fix them. */
const NO_ACCESS = ["authentication", "permission", "quota", "not-found", "model-not-found"];
const isRecoverable = ({ provider, code }: Failure): boolean => provider === "outage" || NO_ACCESS.includes(code);

export async function runChild(parent: Run, order: ChildOrder): Promise<Settled<Result>> {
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

  // No wait may come between taking a number and announcing it, since siblings start concurrently.
  const runId = known?.runId ?? `${parent.id}.${state.children.size + 1}`;
  const childRun: ChildRun = { ...order, setup, runId, exists: false };
  if (known) childRun.exists = await hasChild(journal, state, runId);
  else await announce(parent, childRun);
  const child = await (parent.host.handBack ? onWorkers(parent, childRun) : inProcess(parent, childRun));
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
  await parent.record([end]);
  return final ? { value: resultOf(child, ending) } : { halt: ending };
}

function announce(parent: Run, { key, runId, member, task, callId, setup }: ChildRun): Promise<void> {
  return parent.record([{ type: "child", key, childId: runId, member, task: setup.redact(task), callId }]);
}

/** Whether a child's ending is the parent's too, and no result: something outside the child stopped it. */
async function cutsParentShort(parent: Run, ending: Ending): Promise<boolean> {
  if (ending.status === "paused") return true;
  if (ending.status === "failed") return isRecoverable(ending.error);
  if (ending.status === "done") return false;
  if (ending.reason === "cancelled") return true;
  return (ending.limit === "tokens" || ending.limit === "usd") && (await budgetSpent(parent.budgets)) !== undefined;
}

async function firstEvents(parent: Run, childRun: ChildRun): Promise<FirstEvents> {
  const { journal, state } = parent;
  const { key, member, task, fork, setup, seed = state.start.seed } = childRun;
  const above = state.start.parent;
  const place = { runId: parent.id, rootId: above?.rootId ?? parent.id, key, path: [...(above?.path ?? []), member] };
  const options = { limits: limitsOf(parent, childRun), seed };
  const source = fork && (await stateOf(journal, fork.runId));
  const { copied, bodies } = source
    ? await forkEvents(setup, journal, source, { ...options, ...fork }, { parent: place })
    : { copied: [], bodies: [{ ...startEvent(setup, task, options, place), ...sharedFiles(state) }] };
  const unheard = (childRun.steers?.() ?? []).filter((text) => !source?.turn.steers.includes(text));
  return { copied, bodies: [...bodies, ...unheard.map((text) => steerEvent({ text }))] };
}

/** A pattern's members stand in for its model, so they get the user's files. A team's member sees only its task. */
function sharedFiles(state: State): Attached {
  const attachments = state.start.pattern ? attachmentsIn(state) : [];
  return attachments.length > 0 ? { attachments } : {};
}

function limitsOf({ host, state }: Run, { limits, setup: member }: ChildRun): Limits {
  const given = { ...limits };
  // On workers no parent is there to watch the clock, so the child takes what is left of it.
  if (host.handBack && state.limits.timeMs !== undefined)
    given.timeMs = Math.min(member.limits.timeMs ?? Infinity, Math.max(1, state.limits.timeMs - state.turn.ms));
  return given;
}

function decisionsFor(parent: Run, child: State): Decision[] {
  return pendingOf(child).flatMap((call) => parent.state.handedDown.get(askingKey(call)) ?? []);
}

async function inProcess(parent: Run, childRun: ChildRun): Promise<State> {
  const { setup, runId, exists } = childRun;
  const { signal, listeners, budgets } = parent;
  const host = { ...parent.host, parent, signal, listeners, budgets };
  if (!exists) return drive(host, runId, { setup, first: await firstEvents(parent, childRun) });
  return drive(host, runId, async (state) => {
    const decisions = decisionsFor(parent, state);
    if (decisions.length === 0 && (await isSettled(setup, state, budgets))) return undefined;
    // It ended for good just before a crash, so its parent has yet to hear of it.
    if (state.ending?.status === "failed" && !isRecoverable(state.ending.error)) return undefined;
    return { setup, events: reopenEvents(state, { decisions }, setup.redact) };
  });
}

/** Queues the child if it is new or can continue, and gives its state as it stands. Its `end` wakes the parent. */
async function onWorkers(parent: Run, childRun: ChildRun): Promise<State> {
  const { key, setup, runId, exists } = childRun;
  const { journal } = parent;
  if (!exists) return queue(journal, runId, await firstEvents(parent, childRun));
  const seen = await stateOf(journal, runId);
  const isRetry = seen.ending?.status !== "paused" && parent.state.children.get(key)?.status === "reported";
  if (!seen.ending || !(isRetry || decisionsFor(parent, seen).length > 0)) return seen;
  await announce(parent, childRun);
  return (await Recorder.claim(journal, runId)).during(async (recorder) => {
    const { state } = recorder;
    await recorder.record([
      ...reopenEvents(state, { decisions: decisionsFor(parent, state) }, setup.redact),
      TO_WORKER,
    ]);
    return state;
  });
}
