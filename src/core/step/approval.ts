// Asking a person about a call, and taking their answer. A decision answers one asking of one call, once.

import { ThoughtloopError } from "../errors.ts";
import { paused } from "../record/endings.ts";
import type { Decision, Ending, EventBody, Pending } from "../record/events.ts";
import type { Action, State } from "../record/state.ts";
import { within } from "../wait.ts";
import type { Outcome } from "./observe.ts";
import type { Run } from "./run.ts";

/** Pauses for `action`. `causes` are recorded with the question. */
export async function ask(run: Run, action: Action, why: Pending["why"], causes: EventBody[] = []): Promise<Ending> {
  const { callId, tool, input, origins } = action;
  if (!action.asked) await run.record([...causes, { type: "ask", callId, why }]);
  const { thought, flags } = run.state.steps.at(-1) ?? {};
  const asked = action.asked?.seq ?? 0;
  return paused([
    {
      runId: run.id,
      callId,
      tool,
      input,
      why,
      asked,
      ...(thought && { thought }),
      ...(flags && { flags }),
      ...(origins && { origins }),
    },
  ]);
}

/** What the model is told of a decision that does not run the call. */
export function outcomeOfDecision({ decision, started }: Action): Outcome | undefined {
  if (decision?.type === "record") return { text: decision.observation };
  if (decision?.type !== "deny") return undefined;
  const reason = decision.reason ? ` Reason: ${decision.reason}` : "";
  if (!started) return { text: `The user denied this call, so it did not run.${reason}`, error: "denied" };
  return {
    text: `This call was interrupted and may have taken effect. The user chose not to run it again.${reason}`,
    error: "unknown",
  };
}

export const pendingOf = ({ ending }: State): Pending[] => (ending?.status === "paused" ? ending.pending : []);

/** Throws unless every decision fits a different one of the pending calls. */
export function decisionEvents(
  pending: readonly Pending[],
  decisions: readonly Decision[],
  redact: (text: string) => string,
): EventBody[] {
  if (!Array.isArray(decisions))
    throw new ThoughtloopError("invalid-decision", 'Give a list of decisions, as in [{ callId, type: "approve" }].');
  const open = new Map(pending.map((call) => [call.callId, call]));
  return decisions.map((given) => {
    const call = open.get(given?.callId);
    if (!call) {
      const others = open.size > 0 ? `Waiting: ${[...open.keys()].join(", ")}.` : "No call of this run is waiting.";
      throw new ThoughtloopError("not-pending", `The call ${given?.callId} is not waiting for a decision. ${others}`);
    }
    open.delete(call.callId);
    return { type: "decision", decision: checked(given, call, redact), askedIn: call.runId, asked: call.asked };
  });
}

function checked(decision: Decision, { callId, why }: Pending, redact: (text: string) => string): Decision {
  const common = { callId, ...(decision.by && { by: String(decision.by) }) };
  if (decision.type === "approve") return { ...common, type: "approve" };
  if (decision.type === "deny")
    return { ...common, type: "deny", ...(decision.reason && { reason: redact(String(decision.reason)) }) };
  if (decision.type === "record" && why === "outcome-unknown" && typeof decision.observation === "string") {
    return { ...common, type: "record", observation: redact(decision.observation) };
  }
  const kinds = why === "approval" ? '"approve" or "deny"' : '"approve", "deny", or "record" with an observation';
  throw new ThoughtloopError("invalid-decision", `The decision on ${callId} must be ${kinds}.`);
}

/** Puts the pending calls to the agent's `approve`, until one is decided. Returns whether the run can go on. */
export async function askApprover(run: Run, pending: readonly Pending[]): Promise<boolean> {
  const { approve, redact } = run.setup;
  if (!approve) return false;
  for (const call of pending) {
    let events: EventBody[];
    try {
      // A copy, so that what was approved is what runs. A person may take as long as they like.
      const given = await within(approve(structuredClone(call), { signal: run.signal }), run.signal, Infinity);
      if (!given) continue;
      events = decisionEvents([call], [{ by: "approve()", callId: call.callId, ...given }], redact);
    } catch (error) {
      run.fail(error, "approve-error", "approve threw");
      return true;
    }
    await run.record(events);
    return true;
  }
  return false;
}
