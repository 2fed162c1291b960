// Asking a person about a call, and taking their answer. A decision answers one `ask` event, once.

import { ThoughtloopError } from "../errors.ts";
import { isObject, type Json, mapTexts } from "../json.ts";
import type { Decision, EventBody, Pending, Prompt } from "../record/events.ts";
import { type Action, openActions, type State } from "../record/state.ts";
import { within } from "../wait.ts";
import { judge } from "./judge.ts";
import type { Outcome } from "./observe.ts";
import type { Run } from "./run.ts";

/** Asks a person about `action`, unless that has been done. `causes` are recorded with the question. */
export async function ask(run: Run, action: Action, why: Pending["why"], causes: EventBody[] = []): Promise<Pending> {
  if (!action.asked) await run.record([...causes, { type: "ask", callId: action.callId, why }]);
  return pendingFor(run.state, action, why);
}

export function pendingFor(state: State, action: Action, why: Pending["why"]): Pending {
  const { callId, tool, input, origins } = action;
  const { thought, actions = [], flags: all = [] } = state.steps.at(-1) ?? {};
  const flags = all.filter(
    (flag) => action.flags?.includes(flag) || !actions.some((other) => other.flags?.includes(flag)),
  );
  return {
    runId: state.id,
    callId,
    tool,
    input,
    why,
    asked: action.asked?.seq ?? 0,
    ...(thought && { thought }),
    ...(flags.length > 0 && { flags }),
    ...(origins && { origins }),
  };
}

/** Adds to `pending` the later calls of the reply that will need a person too. They still run in their turn. */
export async function askAhead(run: Run, pending: readonly Pending[], prompt: Prompt): Promise<Pending[]> {
  const all = [...pending];
  const listed = new Set(pending.map(({ callId }) => callId));
  for (const action of openActions(run.state)) {
    if (action.decision || listed.has(action.callId)) continue;
    const { risk = "read", asksUser } = run.tools.get(action.tool) ?? {};
    if (action.asked) all.push(pendingFor(run.state, action, action.asked.why));
    else if (asksUser || (risk !== "read" && risk !== "reversible")) {
      const judged = await judge(run, action, prompt);
      if ("waitsFor" in judged && !run.interruption) all.push(await ask(run, action, judged.waitsFor, judged.verdicts));
    }
  }
  return all;
}

/** What the model is told of a decision that does not run the call. */
export function outcomeOfDecision({ decision, started, asked }: Action): Outcome | undefined {
  if (decision?.type === "record") return { text: decision.observation };
  if (decision?.type === "answer") return { text: decision.text };
  if (decision?.type !== "deny") return undefined;
  const reason = decision.reason ? ` Reason: ${decision.reason}` : "";
  if (asked?.why === "question") return { text: `The user did not answer this question.${reason}`, error: "denied" };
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
      const cause = given?.callId
        ? `The call ${given.callId} is not waiting for a decision`
        : "A decision needs a callId";
      throw new ThoughtloopError("not-pending", `${cause}. ${others}`);
    }
    open.delete(call.callId);
    return { type: "decision", decision: checked(given, call, redact), askedIn: call.runId, asked: call.asked };
  });
}

const KINDS: Record<Pending["why"], string> = {
  approval: '"approve" or "deny"',
  question: '"answer" with a text, or "deny"',
  "outcome-unknown": '"approve", "deny", or "record" with an observation',
};

function checked(decision: Decision, call: Pending, redact: (text: string) => string): Decision {
  const { callId, why } = call;
  const common = { callId, ...(decision.by && { by: String(decision.by) }) };
  if (decision.type === "approve" && why !== "question")
    return { ...common, type: "approve", ...edit(decision.input, call, redact) };
  if (decision.type === "deny")
    return { ...common, type: "deny", ...(decision.reason && { reason: redact(String(decision.reason)) }) };
  if (decision.type === "answer" && why === "question" && typeof decision.text === "string" && decision.text.trim())
    return { ...common, type: "answer", text: redact(decision.text) };
  if (decision.type === "record" && why === "outcome-unknown" && typeof decision.observation === "string") {
    return { ...common, type: "record", observation: redact(decision.observation) };
  }
  throw new ThoughtloopError("invalid-decision", `The decision on ${callId} must be ${KINDS[why]}.`);
}

/** The input of an approval, as the journal will give it back. Nothing if it is the call's own. */
function edit(given: Json | undefined, call: Pending, redact: (text: string) => string): { input?: Json } {
  if (given === undefined || JSON.stringify(given) === JSON.stringify(call.input)) return {};
  const refuse = (fault: string) => new ThoughtloopError("invalid-decision", `The input for ${call.callId} ${fault}`);
  if (call.why !== "approval")
    throw refuse("cannot change, since the call has been started. Approve it as it is, or deny it.");
  if (!isObject(given)) throw refuse("must be an object: the whole input, with your changes in it.");
  const input = mapTexts(given, redact);
  if (JSON.stringify(input) !== JSON.stringify(given))
    throw refuse("holds a secret, which the journal must not keep. Give that to the tool through its context.");
  return { input };
}

/** Calls the agent's `approve` for each pending call, until one is decided. Returns whether the loop continues. */
export async function askApprover(run: Run, pending: readonly Pending[]): Promise<boolean> {
  const { approve, redact } = run.setup;
  if (!approve) return false;
  for (const call of pending) {
    let events: EventBody[];
    try {
      // A copy, so that what was approved is what runs. A person may take as long as they like.
      const given = await within(approve(structuredClone(call), { signal: run.signal }), run.signal, Infinity);
      // An approver that says yes to everything has not answered a question.
      if (!given || (call.why === "question" && given.type === "approve")) continue;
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
