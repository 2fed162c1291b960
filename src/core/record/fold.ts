// Computes a run's state from its events. It never parses a reply or renders a prompt, so a change to a protocol cannot
// change the state of a stored run.

import type { Journal } from "../contracts/journal.ts";
import { hasCode, ThoughtloopError } from "../errors.ts";
import { type EventOf, FORMAT, type RunEvent, type Source } from "./events.ts";
import { type Action, askingKey, type Child, type Entry, type State, type Step, type UserTurn } from "./state.ts";
import { addUsage, NO_USAGE } from "./usage.ts";

const newTurn = (n: number, task: string): UserTurn => ({
  n,
  task,
  steers: [],
  steps: 0,
  ms: 0,
  unusable: 0,
  refusals: 0,
  unverified: 0,
});

export async function stateOf(journal: Pick<Journal, "read">, id: string): Promise<State> {
  return fold(id, await journal.read(id));
}

export function findState(journal: Pick<Journal, "read">, id: string): Promise<State | undefined> {
  return stateOf(journal, id).catch((error) => (hasCode(error, "run-not-found") ? undefined : Promise.reject(error)));
}

export function fold(id: string, events: readonly RunEvent[]): State {
  const [start] = events;
  if (start?.type !== "start") {
    throw new ThoughtloopError("journal-damaged", `Run ${id} has no start event. Restore the journal from a backup.`);
  }
  if (start.format > FORMAT) {
    throw new ThoughtloopError(
      "journal-too-new",
      `Run ${id} is in format ${start.format}. Upgrade thoughtloop to read it.`,
    );
  }
  const state: State = {
    id,
    start,
    events: [],
    history: [
      ...(start.history ?? []).map(({ role, text }): Entry => ({ type: "history", role, text })),
      { type: "user", text: start.task, attachments: start.attachments },
    ],
    steps: [],
    children: new Map(),
    openChildren: new Map(),
    marks: new Map(),
    offered: new Set(),
    sources: new Map(),
    attachedTexts: new Map(),
    handedDown: new Map(),
    needsPrompt: true,
    modelIndex: 0,
    failedRequests: 0,
    limits: start.limits,
    usage: NO_USAGE,
    childUsage: NO_USAGE,
    ms: 0,
    turn: newTurn(1, start.task),
    rebasedThrough: 0,
    detached: false,
  };
  for (const event of events) apply(state, event);
  return state;
}

/** Changes `state` in place, so that a step costs the same at any length of run. */
export function apply(state: State, event: RunEvent): void {
  countTime(state, event);
  state.events.push(event);
  switch (event.type) {
    case "prompt":
      state.prompt = event.prompt;
      state.agent = event.agent;
      state.needsPrompt = false;
      if (event.rebased) state.rebasedThrough = state.steps.length;
      return;
    case "fork":
      applyFork(state, event);
      return;
    case "message":
      applyMessage(state, event);
      return;
    case "step":
      applyStep(state, event);
      return;
    case "script":
      applyScript(state, event);
      return;
    case "aside":
      state.usage = addUsage(state.usage, event.usage);
      state.turn.aside = event;
      return;
    case "model-error":
      state.failedRequests++;
      return;
    case "fallback":
      useModel(state, event.index);
      return;
    case "verdict":
      applyVerdict(state, event);
      return;
    case "ask":
      update(state, event.callId, { asked: { why: event.why, seq: event.seq }, decision: undefined });
      return;
    case "decision":
      applyDecision(state, event);
      return;
    case "action":
      update(state, event.callId, { started: event.risk, asked: undefined, decision: undefined });
      return;
    case "observation":
      // A step with an answer, even a script's, is counted by its `check` event.
      if (event.observation.error !== "invalid" && state.steps.at(-1)?.answer === undefined)
        Object.assign(state.turn, { unusable: 0, unverified: 0 });
      addSources(state, event.observation.sources);
      update(state, event.callId, { observation: event.observation });
      return;
    case "check":
      applyCheck(state, event);
      return;
    case "child":
      applyChild(state, event);
      return;
    case "child-end":
      applyChildEnd(state, event);
      return;
    case "mark":
      state.marks.set(event.key, event.data);
      return;
    case "resume":
      applyResume(state, event);
      return;
    case "handoff":
      Object.assign(state, { ending: undefined, handoff: event.until, detached: true });
      return;
    case "end":
      applyEnd(state, event);
      return;
  }
}

function countTime(state: State, event: RunEvent): void {
  const previous = state.events.at(-1);
  if (!previous || state.ending || state.handoff || endsAWait(event, previous)) return;
  addTime(state, event.at - previous.at);
}

/** Whether the time before `event` was spent waiting for a process or a person, and not working. */
function endsAWait(event: RunEvent, previous: RunEvent): boolean {
  if (event.type !== "end") return event.type === "resume" || event.type === "decision" || event.type === "fork";
  return (
    previous.type === "ask" ||
    (previous.type === "child-end" && previous.status === "paused") ||
    event.ending.status === "paused"
  );
}

function addTime(state: State, ms: number): void {
  state.ms += Math.max(0, ms);
  state.turn.ms += Math.max(0, ms);
}

function applyMessage(state: State, { text, attachments, steer }: EventOf<"message">): void {
  const { turn } = state;
  state.history.push({ type: "user", text, attachments });
  if (steer)
    Object.assign(turn, { steers: [...turn.steers, text], proposed: undefined, accepted: undefined, stop: undefined });
  else state.turn = newTurn(turn.n + 1, text);
  if (!steer) useModel(state, 0);
}

function useModel(state: State, index: number): void {
  if (index !== state.modelIndex) Object.assign(state, { modelIndex: index, needsPrompt: true });
}

function applyResume(state: State, { limits, changed, children }: EventOf<"resume">): void {
  if (state.ending?.status === "failed" || changed?.includes("model")) useModel(state, 0);
  Object.assign(state, { ending: undefined, handoff: undefined, limits: { ...state.limits, ...limits } });
  if (changed) state.needsPrompt = true;
  if (!children) return;
  addTime(state, children.ms);
  for (const [key, child] of state.openChildren) child.usage = children.usage[key] ?? child.usage;
}

function applyEnd(state: State, { ending }: EventOf<"end">): void {
  Object.assign(state, { ending, handoff: undefined });
  for (const child of state.openChildren.values()) if (child.status === "halted") child.status = "reported";
  // A call that is shown as pending waits for a new decision, on the input shown, though an old one may be unused.
  for (const call of ending.status === "paused" ? ending.pending : []) {
    state.handedDown.delete(askingKey(call));
    const action = actionIn(state, call.callId);
    if (!action?.decision) continue;
    if ("input" in action.decision)
      Object.assign(action, { input: call.input, origins: call.origins, proposed: undefined });
    action.decision = undefined;
  }
}

/** A fork shares its parent's history, and none of its spending, limits or children. */
function applyFork(state: State, fork: EventOf<"fork">): void {
  const { n, task, steers, proposed, accepted } = state.turn;
  Object.assign(state, {
    fork,
    needsPrompt: true,
    modelIndex: 0,
    failedRequests: 0,
    limits: state.start.limits,
    turn: { ...newTurn(n, task), steers, proposed, accepted },
    usage: NO_USAGE,
    childUsage: NO_USAGE,
    ms: 0,
    ending: undefined,
    handoff: undefined,
    detached: false,
  });
  if (fork.note) state.history.push({ type: "note", text: fork.note, afterStep: state.steps.length });
  state.children.clear();
  state.openChildren.clear();
}

function applyDecision(state: State, event: EventOf<"decision">): void {
  const { decision } = event;
  if (event.askedIn === state.id) update(state, decision.callId, { decision });
  else state.handedDown.set(askingKey({ runId: event.askedIn, asked: event.asked }), decision);
  const action = actionIn(state, decision.callId);
  if (action && decision.type === "approve" && decision.input !== undefined)
    Object.assign(action, { proposed: action.input, input: decision.input, origins: undefined });
  if (state.ending?.status !== "paused") return;
  state.ending = { ...state.ending, pending: state.ending.pending.filter(({ callId }) => callId !== decision.callId) };
}

function applyStep(state: State, event: EventOf<"step">): void {
  const { n, thought, calls = [], usage, ms } = event;
  const step: Step = { n, thought, actions: calls.map((call) => ({ ...call })), usage, ms };
  const { turn } = state;
  if (event.fault !== undefined) step.problem = event.fault;
  if (event.answer !== undefined) {
    step.answer = event.answer;
    turn.proposed = step;
  }
  state.steps.push(step);
  state.history.push({ type: "step", step, event, prompt: state.prompt });
  state.usage = addUsage(state.usage, usage);
  state.failedRequests = 0;
  turn.steps++;
  turn.unusable++; // Until a call proves valid, or an answer fits its schema.
  turn.refusals = event.reply.stop === "refusal" ? turn.refusals + 1 : 0;
  turn.aside = undefined;
}

function applyScript({ steps, history, turn }: State, { calls = [], answer }: EventOf<"script">): void {
  const step = steps.at(-1);
  if (!step) return;
  for (const call of calls) step.actions.push({ ...call });
  if (answer === undefined) return;
  step.answer = answer;
  // What the user has said while the script ran supersedes its answer.
  if (history.findLast(({ type }) => type !== "note")?.type === "step") turn.proposed = step;
}

function applyVerdict(state: State, { verdict, callId }: EventOf<"verdict">): void {
  const step = state.steps.at(-1);
  if (verdict.kind === "note") state.history.push({ type: "note", text: verdict.text, afterStep: state.steps.length });
  else if (verdict.kind === "offer") for (const name of verdict.tools) state.offered.add(name);
  else if (verdict.kind === "stop") state.turn.stop = verdict;
  else if (verdict.kind === "mask" || verdict.kind === "summary") {
    Object.assign(state, { [verdict.kind]: verdict, rebasedThrough: state.steps.length });
  } else if (step && (verdict.kind === "flag" || verdict.kind === "ask")) {
    for (const flagged of [step, actionIn(state, callId)])
      if (flagged) flagged.flags = [...new Set([...(flagged.flags ?? []), verdict.text])];
  } else if (step && verdict.kind === "reject") {
    step.problem = verdict.text;
    state.turn.proposed = undefined;
  }
}

function applyCheck({ turn }: State, { by, problem, answer, verified, warnings }: EventOf<"check">): void {
  const step = turn.proposed;
  if (!step) return;
  turn.proposed = undefined;
  if (problem === undefined || by === "verify") turn.unusable = 0;
  if (problem === undefined) {
    turn.accepted = {
      answer: answer === undefined ? (step.answer ?? null) : answer,
      verified: verified ?? by === "verify",
      ...(warnings?.length && { warnings }),
    };
    return;
  }
  step.problem = problem;
  if (by === "verify") turn.unverified++;
}

function applyChild(state: State, { key, childId: runId }: EventOf<"child">): void {
  const child: Child = { runId, usage: state.children.get(key)?.usage ?? NO_USAGE, status: "running" };
  state.children.set(key, child);
  state.openChildren.set(key, child);
}

function applyChildEnd(state: State, event: EventOf<"child-end">): void {
  const child = state.openChildren.get(event.key);
  if (!child) return;
  Object.assign(child, { usage: event.usage, status: event.final ? "final" : "halted" });
  addSources(state, event.sources);
  if (!event.final) return;
  state.childUsage = addUsage(state.childUsage, event.usage);
  state.openChildren.delete(event.key);
}

function addSources(state: State, sources: readonly Source[] = []): void {
  for (const source of sources) state.sources.set(`${source.url}\n${source.title}`, source);
}

/** Calls are open only in the latest step. */
function actionIn(state: State, callId: string | undefined): Action | undefined {
  return state.steps.at(-1)?.actions.findLast((action) => action.callId === callId);
}

function update(state: State, callId: string, change: Partial<Action>): void {
  const action = actionIn(state, callId);
  if (action) Object.assign(action, change);
}
