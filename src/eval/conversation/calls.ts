// The calls that a run made, against those that its task expects.
import type { Journal } from "../../core/contracts/journal.ts";
import { asText, isObject, type Json } from "../../core/json.ts";
import type { RunEvent } from "../../core/record/events.ts";
import { findState } from "../../core/record/fold.ts";
import type { Action, State } from "../../core/record/state.ts";
import { type Setup, withMembers } from "../../core/step/setup.ts";
import { badTasks } from "../rows/row.ts";
import type { KnownTask } from "../tasks.ts";
import type { KnownVariant } from "../variants.ts";
import { type CallPattern, type Conversation, toolOf } from "./script.ts";

interface MadeCall {
  tool: string;
  input: Json;
  turn: number;
}

/** A message from the user, or their answer to a question. */
export const isTurn = (event: RunEvent): boolean =>
  (event.type === "message" && !event.steer) || (event.type === "decision" && event.decision.type === "answer");

export function matches(pattern: CallPattern, call: MadeCall): boolean {
  if (typeof pattern === "string") return pattern === call.tool;
  const { tool, input = {}, turn = call.turn } = pattern;
  return tool === call.tool && turn === call.turn && isPartialMatch(call.input, input);
}

function isPartialMatch(given: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    return (
      Array.isArray(given) &&
      given.length === wanted.length &&
      wanted.every((each, at) => isPartialMatch(given[at], each))
    );
  }
  if (!isObject(wanted)) return given === wanted;
  return isObject(given) && Object.entries(wanted).every(([key, value]) => isPartialMatch(given[key], value));
}

/** A call that a guard or the schema rejected does not count. A call that was denied approval does. */
const wasMade = ({ script, asked, observation }: Action): boolean =>
  !script && (asked !== undefined || !["invalid", "denied", "skipped"].includes(observation?.error ?? ""));

/** The run's calls, and its children's. A child's calls belong to the turn that it was started in. */
export async function callsOf(journal: Journal, state: State, within?: number): Promise<MadeCall[]> {
  const actions = new Map(state.steps.flatMap((step) => step.actions).map((action) => [action.callId, action]));
  const calls: MadeCall[] = [];
  let turn = within ?? 1;
  for (const event of state.events) {
    if (within === undefined && isTurn(event)) turn++;
    const action = (event.type === "ask" || event.type === "observation") && actions.get(event.callId);
    if (action && actions.delete(action.callId) && wasMade(action)) calls.push({ ...action, turn });
    const child = event.type === "child" && (await findState(journal, event.childId));
    if (child) calls.push(...(await callsOf(journal, child, turn)));
  }
  return calls;
}

/** What is wrong with the calls, if anything is. */
export function faultIn(
  made: readonly MadeCall[],
  { mustCall = [], mustNotCall = [] }: Conversation,
): string | undefined {
  const isForbidden = (call: MadeCall): boolean => mustNotCall.some((pattern) => matches(pattern, call));
  // Forbidden calls are matched first, since a call that `mustCall` asks for is exempt.
  const calls = made.toSorted((a, b) => Number(isForbidden(b)) - Number(isForbidden(a)));
  const wanted = new Map<MadeCall, CallPattern>();
  // Bipartite matching: a loose pattern gives its call to a stricter one, if it can match another call.
  const assign = (pattern: CallPattern, tried = new Set<MadeCall>()): boolean =>
    calls.some((call) => {
      if (tried.has(call) || !matches(pattern, call)) return false;
      tried.add(call);
      const holder = wanted.get(call);
      if (holder !== undefined && !assign(holder, tried)) return false;
      wanted.set(call, pattern);
      return true;
    });
  const [missing] = mustCall.filter((pattern) => !assign(pattern));
  const forbidden = calls.find((call) => !wanted.has(call) && isForbidden(call));
  if (forbidden) return `called ${shown(forbidden)}`;
  return missing && `did not call ${shown(typeof missing === "string" ? { tool: missing } : missing)}`;
}

const shown = ({ tool, input, turn }: { tool: string; input?: Json; turn?: number }): string =>
  [tool, asText(input), turn && `in turn ${turn}`].filter(Boolean).join(" ");

/** A misspelt tool is never called, so a task that forbids it could not fail. */
export function checkToolNames(tasks: readonly KnownTask[], variants: readonly KnownVariant[]): void {
  if (variants.some(({ agent }) => typeof agent.options.tools === "function")) return;
  const namesOf = ({ tools }: Setup) => [...tools.keys()];
  const known = new Set(variants.flatMap(({ setup }) => withMembers(setup).flatMap(namesOf)));
  for (const { mustCall = [], mustNotCall = [], approve, place } of tasks) {
    const named = [...mustCall, ...mustNotCall, ...(Array.isArray(approve) ? approve : [])].map(toolOf);
    const unknown = named.find((name) => !known.has(name));
    if (unknown === undefined) continue;
    throw badTasks(
      place,
      `It names the tool "${unknown}", which no agent has. They have: ${[...known].join(", ") || "none"}.`,
    );
  }
}
