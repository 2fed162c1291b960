// A run continues with the agent as it is now. Only an open call to a tool that has changed or gone blocks it.

import type { Journal } from "../core/contracts/journal.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { paused } from "../core/record/endings.ts";
import type { AgentPart, Decision, EventOf, Pending } from "../core/record/events.ts";
import { type Action, askingKey, openActions, type State } from "../core/record/state.ts";
import { pendingFor, pendingOf } from "../core/step/approval.ts";
import type { Recorder } from "../core/step/recorder.ts";
import { checksumsOf, memberNamed, reserveOf, type Setup, toolSpecs } from "../core/step/setup.ts";
import { type Family, familyOf } from "./family.ts";
import type { Reopening } from "./run-events.ts";

/** For a `resume` event. Of a prompt without checksums nothing can be told, so it is written again. */
export function changesIn(setup: Setup, { prompt, needsPrompt, agent }: State): Pick<EventOf<"resume">, "changed"> {
  if (!prompt || needsPrompt) return {};
  if (!agent) return { changed: [] };
  const today = checksumsOf(setup);
  const changed = (Object.keys(today) as AgentPart[]).filter((part) => today[part] !== agent[part]);
  return changed.length > 0 ? { changed } : {};
}

/** An open call of a run, or of a child below it. */
interface OpenCall {
  state: State;
  action: Action;
  /** The one on record, which has yet to be acted on. */
  decision?: Decision;
  change?: "is gone" | "has changed";
}

/**
 * Rejects as `agent-changed` if an open call stands in the way. Recorded approvals are first withdrawn, and their
 * calls wait again, since only a call that waits can be denied. `journal` is given if the children resume here too.
 */
export async function checkOpenCalls(
  setup: Setup,
  recorder: Recorder,
  given: Reopening,
  journal?: Journal,
): Promise<void> {
  const { state } = recorder;
  // A message leaves the open children behind, so their agents no longer matter.
  const family = journal && given.message === undefined ? await familyOf(journal, state) : { state, open: new Map() };
  const calls = (): OpenCall[] => openCalls(setup, family, []);
  if (!obstacle(calls(), given)) return;
  const again = calls().flatMap(withoutApproval);
  if (again.length > 0) await recorder.record([{ type: "end", ending: paused([...again, ...pendingOf(state)]) }]);
  const call = obstacle(calls(), given);
  if (!call) return;
  const ways = pendingOf(state).length > 0 ? "Deny the call that waits, send a message" : "Send a message";
  throw new ThoughtloopError(
    "agent-changed",
    `The tool "${call.action.tool}" ${call.change} since the call ${call.action.callId} was made. ${ways}, or resume run ${state.id} with the agent as it was.`,
  );
}

function obstacle(calls: readonly OpenCall[], { decisions, message }: Reopening): OpenCall | undefined {
  const given = Array.isArray(decisions) ? decisions : [];
  const typeOf = ({ action, decision }: OpenCall): Decision["type"] | undefined =>
    (decision ?? given.find((each) => each?.callId === action.callId))?.type;
  const outdated = calls.filter(({ change }) => change);
  const approved = outdated.find((call) => typeOf(call) === "approve");
  if (approved || message !== undefined) return approved;
  // The calls behind a denied one cannot be denied themselves, so they are judged afresh, as calls to today's tools.
  return calls.some((call) => typeOf(call) === "deny") ? undefined : outdated.find((call) => !typeOf(call));
}

function openCalls(setup: Setup | undefined, { state, open }: Family, above: readonly State[]): OpenCall[] {
  const { id, start } = state;
  if (setup && start.pattern !== setup.pattern?.name) {
    const what = start.pattern ? `is a ${start.pattern} pattern` : "is not a pattern";
    throw new ThoughtloopError("agent-changed", `Run ${id} ${what}. Resume it with the agent that started it.`);
  }
  const own = openActions(state).map((action): OpenCall => {
    const key = askingKey({ runId: id, asked: action.asked?.seq ?? 0 });
    const decision = action.decision ?? above.map(({ handedDown }) => handedDown.get(key)).find(Boolean);
    return { state, action, decision, change: changeOfTool(setup, state, action) };
  });
  const below = [...open.values()].flatMap((child) => {
    const name = child.state.start.parent?.path.at(-1) ?? "";
    // A team can do without a member, as without any tool. A pattern cannot.
    const member = setup?.pattern ? memberNamed(setup, name) : setup?.members.get(name);
    return openCalls(member, child, [...above, state]);
  });
  return [...own, ...below];
}

/** An approval is for the tool as it was when the person was asked. */
function changeOfTool(setup: Setup | undefined, { events }: State, { tool, asked }: Action): OpenCall["change"] {
  const written = events.findLast(
    (event): event is EventOf<"prompt"> => event.type === "prompt" && event.seq < (asked?.seq ?? Infinity),
  );
  const then = written?.prompt.tools.find(({ name }) => name === tool);
  if (!then || (setup && reserveOf(setup).has(tool))) return undefined;
  const now = setup && toolSpecs(setup).find(({ name }) => name === tool);
  if (!now) return "is gone";
  return JSON.stringify(now) === JSON.stringify(then) ? undefined : "has changed";
}

/** An approved call, as it was when it waited. */
function withoutApproval({ state, action, decision, change }: OpenCall): Pending[] {
  if (decision?.type !== "approve" || !action.asked) return [];
  const call = pendingFor(state, action, action.asked.why);
  if ("input" in decision && action.proposed !== undefined) call.input = action.proposed;
  const flag = `It was approved, and has not run: ${change ? `its tool ${change}` : "the agent has changed"}.`;
  return [{ ...call, flags: [...(call.flags ?? []), flag] }];
}
