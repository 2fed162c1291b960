// The events that start or resume a run. Each function throws on bad input, before anything is written.

import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { type JsonObject, mapTexts } from "../core/json.ts";
import { isConclusive } from "../core/record/endings.ts";
import type { Decision, EventBody, HistoryMessage, Limits, Parent } from "../core/record/events.ts";
import { spentBy } from "../core/record/result.ts";
import { type Action, openActions, type State } from "../core/record/state.ts";
import { decisionEvents, pendingOf } from "../core/step/approval.ts";
import { type Budget, budgetSpent, checkLimits } from "../core/step/limits.ts";
import { type FirstEvents, Recorder } from "../core/step/recorder.ts";
import type { Setup } from "../core/step/setup.ts";
import type { Attached, Attachment } from "./attachments.ts";

/** Written last, it queues the run in the same transaction. */
export const TO_WORKER: EventBody = { type: "handoff", until: "worker" };

/** Stores a new run, and leaves it to workers. */
export async function queue(journal: Journal, id: string, first: FirstEvents): Promise<State> {
  const recorder = await Recorder.create(journal, id, { ...first, bodies: [...first.bodies, TO_WORKER] });
  return recorder.during(async ({ state }) => state);
}

export interface StartOptions {
  /** For this run, merged over the agent's limits. */
  limits?: Limits;
  /** A label to list runs by. */
  group?: string;
  /** Notes of your own, stored with the run. */
  meta?: JsonObject;
  /** Asks a model that decodes greedily for an independent sample. */
  seed?: number;
}

export interface Starting extends StartOptions {
  /** Files that go with the task. */
  attachments?: readonly Attachment[];
  /** A conversation that began elsewhere. The model reads it before the task. It is never evidence, and runs nothing. */
  history?: readonly HistoryMessage[];
}

export interface Reopening {
  /** For some or all of the pending calls. If one is invalid, none is recorded. */
  decisions?: readonly Decision[];
  /**
   * The user's next turn. It denies the calls that are still pending, and ends the children that are still open, so it
   * cannot come with the approval of a child's call. It also voids an approval whose call a cancel or a limit prevented.
   */
  message?: string;
  /** They go with the `message`. */
  attachments?: readonly Attachment[];
  /** Merged over the run's limits. Raise one to continue a run that stopped at it. */
  limits?: Limits;
}

type Redact = (text: string) => string;
type Start = Extract<EventBody, { type: "start" }>;

export function userText(text: unknown, what: string, redact: Redact): string {
  if (typeof text === "string" && text.trim()) return redact(text);
  const hint =
    what === "task" && typeof text === "object" ? ' Write run("…"), and give earlier messages as history.' : "";
  throw new ThoughtloopError("invalid-task", `The ${what} must be text that is not empty.${hint}`);
}

/** Tells a hidden secret from a user who typed the word "[redacted]". */
const noteOfSecret = (text: string, redact: Redact) => redact(text) !== text && { redacted: true as const };

export function messageEvent(text: string, attachments: Attached["attachments"], redact: Redact): EventBody {
  return { type: "message", text: userText(text, "message", redact), ...noteOfSecret(text, redact), attachments };
}

/** A message without text, such as one that held only a call, is left out. */
export function historyOf(given: Starting["history"], redact: Redact): Pick<Start, "history"> {
  if (given === undefined) return {};
  const fits = (each: HistoryMessage): boolean =>
    ["user", "assistant"].includes(each?.role) && typeof each.text === "string";
  const wrong = Array.isArray(given) ? given.findIndex((each) => !fits(each)) : 0;
  if (wrong >= 0) {
    const shape = 'a list of { role: "user" | "assistant", text }';
    throw new ThoughtloopError("invalid-history", `The history must be ${shape}, and item ${wrong + 1} is not that.`);
  }
  const history = given.filter(({ text }) => text.trim()).map(({ role, text }) => ({ role, text: redact(text) }));
  return history.length > 0 ? { history } : {};
}

export function startEvent(
  setup: Setup,
  task: string,
  { limits, group, meta, seed }: StartOptions,
  parent?: Parent,
): Start {
  return {
    type: "start",
    // The recorder raises it when an event needs a later one.
    format: 1,
    task: userText(task, "task", setup.redact),
    ...noteOfSecret(task, setup.redact),
    agent: setup.name,
    pattern: setup.pattern?.name,
    limits: { ...setup.limits, ...checkLimits(limits) },
    parent,
    group,
    seed,
    meta: meta && mapTexts(meta, setup.redact),
  };
}

export function reopenEvents(
  state: State,
  { decisions = [], message, limits }: Reopening,
  redact: Redact,
  { attachments }: Attached = {},
): EventBody[] {
  const raised = checkLimits(limits);
  const pending = pendingOf(state);
  const events: EventBody[] = [
    ...decisionEvents(pending, decisions, redact),
    { type: "resume", ...(Object.keys(raised).length > 0 && { limits: raised }) },
  ];
  if (message === undefined) return events;

  const decisionOn = (callId: string): Decision | undefined => decisions.find((given) => given.callId === callId);
  if (pending.some(({ runId, callId }) => runId !== state.id && decisionOn(callId)?.type === "approve")) {
    const fix = "Resume with the decision first, and then with the message.";
    throw new ThoughtloopError("invalid-decision", `A message ends the child whose call you approve. ${fix}`);
  }
  const denials = pending
    .filter(({ callId }) => !decisionOn(callId))
    .map(({ callId }): Decision => ({ callId, type: "deny", reason: "The user sent a message instead." }));
  // An approval that a cancel or a limit overtook is not carried into a new turn.
  const stands = ({ type }: Decision): boolean => type !== "approve" || state.ending?.status !== "stopped";
  const isAnswered = ({ callId, decision }: Action): boolean =>
    decision ? stands(decision) : pending.some((call) => call.callId === callId);
  const abandoned = openActions(state).filter((action) => !action.script && !isAnswered(action));
  return [
    ...decisionEvents(pending, denials, redact),
    ...events,
    ...abandoned.map((action) => abandon(state, action)),
    messageEvent(message, attachments, redact),
  ];
}

/** A script is not ended here: the loop does that, once it can say what came of all its calls. */
export function abandon({ children }: State, { callId, started }: Action): EventBody {
  const observation =
    started || children.has(callId)
      ? ({ text: "This call was interrupted, and may have taken effect.", error: "unknown" } as const)
      : ({ text: "This call was interrupted, and gave no result.", error: "skipped" } as const);
  return { type: "observation", callId, observation };
}

/** Whether the run would only end again as it did, so that a bare resume has nothing to do. */
export async function isSettled(setup: Setup, state: State, above: readonly Budget[]): Promise<boolean> {
  const { ending, limits } = state;
  if (!ending) return false;
  if (ending.status === "paused") return !setup.approve && state.events.at(-1)?.type === "end";
  if (ending.status !== "stopped" || ending.reason !== "limit") return isConclusive(ending);
  // A budget may be an ancestor's, and have been raised there.
  const budgets = [...above, { limits, spent: () => spentBy(state) }];
  return ending.limit === "steps" || ending.limit === "timeMs" || (await budgetSpent(budgets)) !== undefined;
}
