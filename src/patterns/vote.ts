// Reasoning without tools, a vote over samples, and the ReAct paper's hybrid of the two with acting.

import type { Scope } from "../core/contracts/pattern.ts";
import { asText, type Json } from "../core/json.ts";
import type { Ending } from "../core/record/events.ts";
import type { Result } from "../core/record/result.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { type Agent, createAgent } from "../runtime/agent.ts";
import { checkCounts, endingOf, optionsOf, pattern } from "./pattern.ts";

export interface VoteOptions {
  /** How many runs vote. Default 5. */
  samples?: number;
}

/** The same model and instructions, without the agent's `tools`. Its answer is kept apart from its reasoning. */
export function chainOfThought<Answer, Context>(agent: Agent<Answer, Context>): Agent<Answer, Context> {
  const { prompts, output = { type: "string", minLength: 1 } } = optionsOf(agent);
  const role = "Reason step by step, then give the answer alone, in the language of the task.";
  return createAgent({ ...agent.options, tools: {}, examples: [], output, prompts: { ...prompts, role, native: "" } });
}

/**
 * Self-consistency: the answer that most samples give. A tie goes to the earliest. Throws `unsafe-tools` unless every
 * tool only reads or is `isolated`.
 */
export function vote<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: VoteOptions = {},
): Agent<Answer, Context> {
  warnOfUnknown("vote()", options, ["samples"]);
  const { samples = 5 } = options;
  checkCounts("vote", { samples });

  async function script(scope: Scope): Promise<Ending> {
    const results = await Promise.all(
      Array.from({ length: samples }, (_, index) =>
        scope.child(`sample-${index + 1}`, "voter", scope.task, { seed: index + 1 }),
      ),
    );
    const tally = new Map<string, { first: Result & { status: "done" }; votes: number }>();
    for (const result of results) {
      if (result.status !== "done") continue;
      const key = comparable(result.answer);
      const { first, votes } = tally.get(key) ?? { first: result, votes: 0 };
      tally.set(key, { first, votes: votes + 1 });
    }
    const ranked = [...tally.values()].sort((a, b) => b.votes - a.votes);
    await scope.once("vote", "vote", () => ({
      samples,
      tally: ranked.map(({ first, votes }) => ({ answer: first.answer, votes })),
    }));
    return endingOf(ranked[0]?.first ?? (results[0] as Result));
  }

  return pattern(agent, {
    name: "vote",
    repeats: "vote",
    members: { voter: agent },
    script,
    around: (changed) => vote(changed, options),
  });
}

/** ReAct first. If it stops without an answer, a vote over reasoning without tools. */
export function reactThenVote<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: VoteOptions = {},
): Agent<Answer, Context> {
  return pattern(agent, {
    name: "hybrid",
    members: { actor: agent, voters: vote(chainOfThought(agent), options) },
    async script(scope) {
      const acted = await scope.child("react", "actor", scope.task);
      const foundNothing = acted.status === "stopped" && acted.reason !== "refused";
      return endingOf(foundNothing ? await scope.child("vote", "voters", scope.task) : acted);
    },
    around: (changed) => reactThenVote(changed, options),
  });
}

/** Answers agree whatever their case, spacing, closing full stop or order of keys. */
function comparable(answer: Json): string {
  if (typeof answer !== "object" || answer === null) {
    return asText(answer)
      .normalize("NFKC")
      .toLowerCase()
      .replace(/\s+/g, " ")
      .trim()
      .replace(/[.。!]$/, "");
  }
  return JSON.stringify(
    Object.entries(answer)
      .map(([key, value]) => [key, comparable(value ?? null)])
      .sort(),
  );
}
