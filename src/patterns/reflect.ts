// Reflection: try, be judged, and try again with the lessons so far.

import type { Scope } from "../core/contracts/pattern.ts";
import { asText } from "../core/json.ts";
import type { Ending } from "../core/record/events.ts";
import type { Result } from "../core/record/result.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import type { Agent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import {
  checkCounts,
  describeAttempt,
  endingOf,
  failure,
  faultOf,
  helper,
  pattern,
  SCORE,
  TWO_TRIES,
} from "./pattern.ts";

export interface ReflectOptions<Answer, Context> {
  /** The most attempts. Default 3. */
  rounds?: number;
  /** Returns `true`, or what is wrong. Without a check, the critic's score of 8 out of 10 ends the rounds. */
  check?: (
    answer: Answer,
    about: { task: string; signal: AbortSignal; context: Context },
  ) => true | string | Promise<true | string>;
  /** The critic's model or instructions, where they differ from the default. */
  critic?: Partial<Pick<AgentOptions, "model" | "instructions">>;
}

type Critique = { score: number; lesson: string };

/** Without a real check, an answer that the critic scores this well is good enough. */
const GOOD_ENOUGH = 8;

/** An answer that failed the check may still be the best there is. */
function failing(ending: Ending, verdict: true | string | undefined): Ending {
  if (ending.status !== "done" || typeof verdict !== "string") return ending;
  const warnings = [...(ending.warnings ?? []), `This answer failed its check: ${verdict}`];
  return { ...ending, verified: false, warnings };
}

/**
 * Tries the task, has a critic score the attempt and write a lesson, and tries again with the lessons. When the rounds
 * run out, the best attempt is the result. Each attempt starts over, so it repeats the effects of its tools.
 */
export function reflect<Answer, Context>(
  agent: Agent<Answer, Context>,
  options: ReflectOptions<Answer, Context> = {},
): Agent<Answer, Context> {
  warnOfUnknown("reflect()", options, ["rounds", "check", "critic"]);
  const { rounds = 3, check } = options;
  checkCounts("reflect", { rounds });
  const critic = helper(agent, {
    name: "critic",
    instructions:
      "Judge this attempt at a task. Give one short lesson that would improve the next, and a score from 0 (wrong) to 10 (right and supported by the steps).",
    output: { type: "object", properties: { lesson: { type: "string" }, score: SCORE }, required: ["lesson", "score"] },
    ...options.critic,
  });

  async function judge(scope: Scope, round: number, attempt: Result): Promise<true | string | undefined> {
    if (!check || attempt.status !== "done") return undefined;
    const { task, signal, context } = scope;
    const about = { task, signal, context: context as Context };
    const { verdict } = await scope.once(`check-${round}`, "check", async () => ({
      round,
      verdict: await check(attempt.answer as Answer, about),
    }));
    return verdict === true ? true : String(verdict || "It is wrong.");
  }

  async function script(scope: Scope): Promise<Ending> {
    const lessons: string[] = [];
    let best: { ending: Ending; score: number } | undefined;
    for (let round = 1; ; round++) {
      const learnt = lessons.length > 0 ? `\n\nLessons from earlier attempts:\n${lessons.join("\n")}` : "";
      const attempt = await scope.child(
        `attempt-${round}`,
        "actor",
        scope.task + learnt,
        round > 1 ? { seed: round } : {},
      );
      if (attempt.status === "failed" && attempt.error.provider) return endingOf(attempt);
      const verdict = await judge(scope, round, attempt);
      if (verdict === true && attempt.status === "done")
        return { ...endingOf(attempt), status: "done", answer: attempt.answer, verified: true };

      const unfinished = "report" in attempt ? `No answer. ${attempt.report}` : "";
      const evidence =
        describeAttempt(scope.task, attempt, unfinished) + (verdict ? `\n\nIt failed its check: ${verdict}` : "");
      const judged = await scope.child(`critique-${round}`, "critic", evidence, TWO_TRIES);
      if (judged.status !== "done") {
        const found =
          attempt.status === "done" ? `The attempt that it left unjudged said: ${asText(attempt.answer)}` : unfinished;
        return failure("bad-critique", `The critic gave no usable verdict. ${faultOf(judged)}`, found);
      }
      const critique = await scope.once(`critique-${round}`, "critique", () => ({
        round,
        ...(judged.answer as Critique),
      }));
      // Any answer beats none.
      const score = attempt.status === "done" ? critique.score : -1;
      if (!best || score > best.score) best = { ending: failing(endingOf(attempt), verdict), score };
      if (round < rounds && (check || score < GOOD_ENOUGH)) lessons.push(`- ${critique.lesson}`);
      else return best.ending;
    }
  }

  return pattern(agent, {
    name: "reflect",
    members: { actor: agent, critic },
    script,
    around: (changed) => reflect(changed, options),
  });
}
