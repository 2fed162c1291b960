// The checks before a call runs. An input that a person has edited gets the same checks as the model's own.

import { riskOf, type Tool } from "../contracts/tool.ts";
import type { Pending, Prompt, Risk } from "../record/events.ts";
import { knownTools } from "../record/offer.ts";
import type { Action, State } from "../record/state.ts";
import { resultsOverLimit } from "./limits.ts";
import type { Outcome } from "./observe.ts";
import type { Run, VerdictEvent } from "./run.ts";

/** `verdicts` are to be recorded with whatever follows from them. */
export type Judgement = { verdicts: VerdictEvent[] } & (
  | { refusal: Outcome }
  | { waitsFor: Pending["why"] }
  | { tool: Tool; input: unknown; risk: Risk }
);

const invalid = (text: string): Judgement => ({ refusal: { text: `Error: ${text}`, error: "invalid" }, verdicts: [] });

/** Whether a call is refused, waits for a person, or may run. It records nothing, and an interruption voids it. */
export async function judge(run: Run, action: Action, prompt: Prompt): Promise<Judgement> {
  const { started, decision } = action;
  if (action.fault) return invalid(action.fault);
  const tool = prompt.tools.some(({ name }) => name === action.tool) ? run.tools.get(action.tool) : undefined;
  if (started && !decision && !tool?.idempotent) return { waitsFor: "outcome-unknown", verdicts: [] };
  const excess = action.parent && !started && !run.state.children.has(action.callId) && resultsOverLimit(run.state);
  if (excess) return { refusal: { text: `The script was stopped, since ${excess}.`, error: "denied" }, verdicts: [] };
  if (!tool) {
    const names = knownTools(run.state, prompt)
      .map(({ name }) => name)
      .join(", ");
    return invalid(
      `there is no tool "${action.tool}". ${names ? `The tools are: ${names}.` : "Answer without tools."}`,
    );
  }
  const input = await tool.input.validate(action.input, run.signal);
  if (input.problem !== undefined) return invalid(`the input does not fit ${action.tool}. ${input.problem}`);

  const risk = riskOf(tool, input.value, run.context);
  const verdicts = run.interruption || isJudged(run.state, action, tool) ? [] : await newVerdicts(run, action, risk);
  const refusal = verdicts.find(({ verdict }) => verdict.kind === "deny" || verdict.kind === "stop")?.verdict;
  if (refusal && "text" in refusal) return { refusal: { text: refusal.text, error: "denied" }, verdicts };

  if (tool.asksUser) return { waitsFor: "question", verdicts };
  const needsPerson = risk === "irreversible" || action.asked || verdicts.some(({ verdict }) => verdict.kind === "ask");
  if (needsPerson && !started && !decision) return { waitsFor: "approval", verdicts };
  return { tool, input: input.value, risk, verdicts };
}

/** Plugins judge a call once, unless its input, its context or an earlier call's result may be new since it was asked. */
function isJudged({ events }: State, { started, asked, proposed }: Action, tool: Tool): boolean {
  if (started) return true;
  if (!asked || proposed !== undefined || tool.available) return false;
  return !events.slice(asked.seq).some(({ type }) => type === "observation");
}

async function newVerdicts(run: Run, action: Action, risk: Risk): Promise<VerdictEvent[]> {
  const all = await run.consult("beforeAction", (plugin) => plugin.beforeAction?.(run, action, risk), action.callId);
  if (!action.asked) return all;
  return all.filter(
    ({ verdict }) => !((verdict.kind === "ask" || verdict.kind === "flag") && action.flags?.includes(verdict.text)),
  );
}
