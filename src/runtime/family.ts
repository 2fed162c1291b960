// A run with the children that it still has open, as the journal shows them. None of this needs an agent.

import type { Journal } from "../core/contracts/journal.ts";
import { hasCode, ThoughtloopError } from "../core/errors.ts";
import { cancelled } from "../core/record/endings.ts";
import type { Call, EventOf, Usage } from "../core/record/events.ts";
import { stateOf } from "../core/record/fold.ts";
import { spentBy } from "../core/record/result.ts";
import { type Action, openActions, type State } from "../core/record/state.ts";
import { Recorder } from "../core/step/recorder.ts";
import type { Run } from "../core/step/run.ts";

export interface Family {
  state: State;
  /** By key. A child that was announced but never stored is left out. */
  open: Map<string, Family>;
}

export async function familyOf(journal: Journal, state: State): Promise<Family> {
  const open = new Map<string, Family>();
  for (const [key, { runId }] of state.openChildren) {
    const child = await storedChild(journal, state, runId);
    if (child) open.set(key, await familyOf(journal, child));
  }
  return { state, open };
}

/** Users choose ids too, so a run with a child's id may be unrelated. */
export async function hasChild(journal: Journal, parent: State, runId: string): Promise<boolean> {
  const found = await journal.find(runId);
  if (!found || found.parentId === parent.id) return found !== undefined;
  const fix = "Delete that run, or start this one with another id.";
  throw new ThoughtloopError("run-exists", `Run ${parent.id} needs the id ${runId} for a child. ${fix}`);
}

async function storedChild(journal: Journal, parent: State, runId: string): Promise<State | undefined> {
  const found = await journal.find(runId);
  return found?.parentId === parent.id ? await stateOf(journal, runId) : undefined;
}

/** A parent writes nothing while its children work. This is what they did meanwhile, for its `resume` event. */
export async function childActivity(journal: Journal, state: State): Promise<Pick<EventOf<"resume">, "children">> {
  if (state.ending || state.openChildren.size === 0) return {};
  const family = await familyOf(journal, state);
  const usage = Object.fromEntries([...family.open].map(([key, child]) => [key, spentByAll(child)]));
  return { children: { ms: lastActive(family) - lastEventAt(state), usage } };
}

function spentByAll({ state, open }: Family): Usage {
  return spentBy(state, new Map([...open].map(([key, child]) => [key, { spent: () => spentByAll(child) }])));
}

const lastEventAt = ({ events, start }: State): number => (events.at(-1) ?? start).at;

const lastActive = ({ state, open }: Family): number =>
  Math.max(lastEventAt(state), ...[...open.values()].map(lastActive));

/** The irreversible calls that were started among `actions`, or by the members that they went to. */
export async function effectsOf(journal: Journal, state: State, actions: readonly Action[]): Promise<Call[]> {
  const below = async (runId: string): Promise<Call[]> => {
    const child = await storedChild(journal, state, runId);
    if (!child) return [];
    const own = child.steps.slice(child.fork?.afterStep).flatMap((step) => step.actions);
    return effectsOf(journal, child, own);
  };
  const effects: Call[] = [];
  for (const { callId, tool, input, started } of actions) {
    if (started === "irreversible") effects.push({ callId, tool, input });
    const child = state.children.get(callId);
    if (child) effects.push(...(await below(child.runId)));
  }
  if (state.start.pattern) for (const { runId } of state.children.values()) effects.push(...(await below(runId)));
  return effects;
}

/** Ends the children that a message has left behind. */
export async function endAbandonedChildren(run: Run): Promise<void> {
  const { state, journal } = run;
  const isWanted = (key: string): boolean =>
    key.startsWith(`${state.turn.n}/`) || openActions(state).some(({ callId }) => callId === key);
  if ([...state.openChildren.keys()].every(isWanted)) return;
  for (const [key, child] of (await familyOf(journal, state)).open) {
    if (isWanted(key)) continue;
    const wasOpen = await cancelIfOpen(journal, child.state.id);
    const status = wasOpen ? "stopped" : (child.state.ending?.status ?? "stopped");
    await run.record([{ type: "child-end", key, status, usage: spentByAll(child), final: true }]);
  }
}

/** Ends a run and its children, or asks their owners to. Gives false if the run had ended. */
export async function cancelIfOpen(journal: Journal, id: string, by?: string): Promise<boolean> {
  let recorder: Recorder;
  try {
    recorder = await Recorder.claim(journal, id);
  } catch (error) {
    if (!hasCode(error, "run-owned")) throw error;
    await journal.post(id, { type: "cancel", by });
    return true;
  }
  const { state } = recorder;
  const wasOpen = await recorder.during(async () => {
    if (state.ending && state.ending.status !== "paused") return false;
    // A `resume` comes first, so that the time since a crash does not count as work.
    const resumed = state.ending ? [] : [{ type: "resume" as const, ...(await childActivity(journal, state)) }];
    await recorder.record([...resumed, { type: "end", ending: cancelled(state, by) }]);
    return true;
  });
  // A child that was cut short may still have one of its own that waits.
  if (!wasOpen && !state.start.parent) return false;
  for (const { runId } of state.openChildren.values()) {
    if ((await journal.find(runId))?.parentId === id) await cancelIfOpen(journal, runId, by);
  }
  return wasOpen;
}
