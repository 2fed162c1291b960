// What the patterns share: the wrapper that makes a script an agent, helper agents such as critics, and endings.

import type { Pattern } from "../core/contracts/pattern.ts";
import { ThoughtloopError } from "../core/errors.ts";
import { asText, type Json } from "../core/json.ts";
import { digest } from "../core/record/endings.ts";
import type { Ending, Limits } from "../core/record/events.ts";
import type { Result } from "../core/record/result.ts";
import { inContext, type Setup, withMembers } from "../core/step/setup.ts";
import { type Agent, agentOf, createAgent, setupOf } from "../runtime/agent.ts";
import { type AgentOptions, checkDepth } from "../runtime/options.ts";

interface Definition<Answer, Context> extends Pattern {
  /** The agents that the script may run, by the names that it uses. */
  members: Record<string, unknown>;
  /** Its public name, if it tries one task several times at once, so that no tool may have an effect. */
  repeats?: string;
  /** The same pattern around a changed agent. */
  around(agent: Agent<Answer, Context>): Agent<Answer, Context>;
}

/** The pattern takes over the agent's journal, approver and budgets, which then apply to all its members together. */
export function pattern<Answer, Context>(
  agent: Agent<Answer, Context>,
  definition: Definition<Answer, Context>,
): Agent<Answer, Context> {
  const { name, script, repeats, around } = definition;
  const base = setupOf(agent);
  const { steps: _perMember, ...limits } = base.limits;
  const asMember = (member: Setup): Setup => ({
    ...member,
    approve: member.approve === base.approve ? undefined : member.approve,
    limits: Object.fromEntries(
      Object.entries(member.limits).filter(([key, value]) => value !== (limits as Limits)[key as keyof Limits]),
    ),
  });
  const members = new Map(Object.entries(definition.members).map(([key, member]) => [key, asMember(setupOf(member))]));
  const own = { instructions: "", tools: new Map(), extras: [], members };
  if (repeats) refuseEffects(repeats, base);
  // Tools that a function gives are known only with the context.
  const fromContext = async (context: unknown) => {
    const known = await inContext({ ...base, ...own, fromContext: undefined }, context);
    if (repeats) refuseEffects(repeats, known);
    return { ...own, members: known.members };
  };
  const setup = checkDepth({ ...base, ...own, fromContext, limits, pattern: { name, script } });
  return agentOf(setup, { ...agent.options, journal: agent.journal }, (overrides) => around(agent.with(overrides)));
}

/** Refuses what is not an agent, such as the options for one. */
export function optionsOf<Answer, Context>(agent: Agent<Answer, Context>): Agent<Answer, Context>["options"] {
  setupOf(agent);
  return agent.options;
}

/** An agent on the same model, with no tools and none of the user's instructions. */
export function helper<Answer, Context>(
  agent: Agent<Answer, Context>,
  role: Omit<AgentOptions<Json>, "model">,
): Agent<Json> {
  const { model, protocol, aids, secrets } = optionsOf(agent);
  return createAgent<Json>({ model, protocol, aids, secrets, prompts: { role: "" }, ...role });
}

/** A helper's unusable verdict goes back to it once, with the fault. */
export const TWO_TRIES = { limits: { steps: 2 } };

export const SCORE = { type: "integer", enum: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10] };

export function failure(code: string, message: string, found = ""): Ending {
  return { status: "failed", error: { code, message }, report: `Failed: ${message}${found && `\n${found}`}` };
}

/** Why a helper gave no verdict. */
export function faultOf(result: Result): string {
  if (result.status === "failed") return result.error.message;
  return result.steps.at(-1)?.problem ?? ("report" in result ? result.report : "");
}

/** A child's ending, for its parent to end with. */
export function endingOf({
  id: _id,
  steps: _steps,
  usage: _usage,
  ms: _ms,
  sources: _sources,
  ...ending
}: Result): Ending {
  return ending;
}

/** An attempt, for a judge to read. */
export function describeAttempt(task: string, result: Result, ifUnfinished: string): string {
  const steps = result.steps.length > 0 ? `Steps:\n${digest(result.steps, 4000)}` : "";
  const ending = result.status === "done" ? `Answer: ${asText(result.answer)}` : ifUnfinished;
  return [`Task: ${task}`, steps, ending].filter(Boolean).join("\n\n");
}

export function checkCounts(patternName: string, counts: Record<string, number>, least = 1): void {
  for (const [name, value] of Object.entries(counts)) {
    if (Number.isInteger(value) && value >= least) continue;
    throw new ThoughtloopError(
      "invalid-pattern",
      `${patternName} needs ${name} to be a whole number from ${least}, not ${value}.`,
    );
  }
}

/** For patterns that try the same task several times at once: each try would have its effects again. */
function refuseEffects(patternName: string, agent: Setup): void {
  const tools = withMembers(agent).flatMap((setup) => [...setup.tools]);
  const [name] = tools.find(([, { risk, isolated }]) => risk !== "read" && !isolated) ?? [];
  if (name === undefined) return;
  const remedy = "Leave it out, or give each run a working copy.";
  throw new ThoughtloopError(
    "unsafe-tools",
    `${patternName} would repeat the effects of "${name}" in every branch. ${remedy}`,
  );
}
