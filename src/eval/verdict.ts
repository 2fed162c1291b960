// Whether a task's run can be scored yet, and its score.

import { messageOf } from "../core/errors.ts";
import { asText, type Json } from "../core/json.ts";
import type { Ending } from "../core/record/events.ts";
import { findState } from "../core/record/fold.ts";
import { type Result, resultOf } from "../core/record/result.ts";
import type { State } from "../core/record/state.ts";
import { modelsOf } from "../core/step/setup.ts";
import { within } from "../core/wait.ts";
import { type Agent, setupOf } from "../runtime/agent.ts";
import { callsOf, faultIn } from "./conversation/calls.ts";
import { expectsCalls } from "./conversation/script.ts";
import { isLeftAsking, replyTo } from "./conversation/user.ts";
import { episodeStateIn } from "./environment.ts";
import type { Evaluation } from "./evaluation.ts";
import type { Attempt } from "./report.ts";
import { f1Of } from "./scoring/scorer.ts";
import type { KnownTask } from "./tasks.ts";
import { hashOf, shapeOf } from "./variants.ts";

type Verdict = Pick<Attempt, "outcome" | "score" | "f1" | "why">;

/** The user's own code threw, or the environment broke. */
const NOT_THE_MODEL = /^(plugin|verify|approve|pattern)-error$|^environment-failed$/;

/** A context overflow counts as wrong: it would happen again, and leaving the task out would raise the accuracy. */
function isError(ending: Ending | undefined): boolean {
  if (ending?.status !== "failed" || ending.error.code === "context-overflow") return false;
  return ending.error.provider !== undefined || NOT_THE_MODEL.test(ending.error.code);
}

/** Whether the run has finished for good, and can be scored. */
export function isOver(state: State, task: KnownTask): boolean {
  const { ending, events } = state;
  if (episodeStateIn(events).done || isLeftAsking(state, task)) return true;
  if (replyTo(state, task)) return false;
  if (!ending || ending.status === "paused" || isError(ending)) return false;
  return ending.status !== "stopped" || ending.reason !== "cancelled";
}

export const errorOf = (why: string): Verdict => ({ outcome: "error", why });

const scored = (score: number): Verdict => ({ outcome: score === 1 ? "right" : "wrong", score });

export async function verdictOn(evaluation: Evaluation, task: KnownTask, state: State | undefined): Promise<Verdict> {
  if (!state) return { outcome: "unfinished", why: "not started" };
  const { ending } = state;
  const why = whyOf(state, task);
  if (!isOver(state, task)) {
    // The last ending, not the present one: an error that was just queued again must still be seen.
    const last = state.events.findLast((event) => event.type === "end")?.ending;
    return last?.status === "failed" && isError(last) ? errorOf(last.error.message) : { outcome: "unfinished", why };
  }
  if (evaluation.environment) {
    const { reward, done } = episodeStateIn(state.events);
    return { ...scored(reward), ...(reward < 1 && { why: `reward ${reward}${why && !done ? `, ${why}` : ""}` }) };
  }
  const isText = task.answer !== undefined && !["label", "number", "contains"].includes(evaluation.scorer.name);
  if (ending?.status !== "done") return { ...scored(0), why, ...(isText && { f1: 0 }) };
  const fault = expectsCalls(task) && faultIn(await callsOf(evaluation.journal, state), task);
  if (fault) return { ...scored(0), why: fault, ...(isText && { f1: f1Of(ending.answer, task) }) };
  try {
    const score = await scoreOf(evaluation, task, resultOf(state, ending), ending.answer);
    return { ...scored(score), ...(isText && { f1: f1Of(ending.answer, task) }) };
  } catch (error) {
    if (evaluation.signal.aborted || (evaluation.budget.reached && evaluation.scorer.judge))
      return { outcome: "unfinished", why: "not scored" };
    return errorOf(`The scorer failed: ${messageOf(error)}`);
  }
}

function whyOf(state: State, task: KnownTask): string | undefined {
  const { ending, detached } = state;
  if (isLeftAsking(state, task)) return "asked a question after the last turn";
  if (replyTo(state, task)) return "interrupted";
  if (!ending) return detached ? "with workers" : "interrupted";
  if (ending.status === "failed") return ending.error.message;
  if (ending.status === "paused") return "waits for a decision";
  if (ending.status === "stopped") return ending.limit ? `${ending.limit} limit` : ending.reason;
  return undefined;
}

async function scoreOf(evaluation: Evaluation, task: KnownTask, result: Result, answer: Json): Promise<number> {
  const { signal, scorer } = evaluation;
  const consult = (agent: Agent, question: string): Promise<Result> =>
    consulted(evaluation, result.id, agent, question);
  const given = await within(scorer.score(answer, { task, result, signal, consult }), signal);
  if (typeof given === "boolean" || (typeof given === "number" && given >= 0 && given <= 1)) return Number(given);
  throw new Error(`it gave ${asText(given) || "nothing"}, not true, false or a number from 0 to 1.`);
}

/** The id follows from the question, so a verdict is paid for once. A failed verdict is requested again. */
async function consulted(evaluation: Evaluation, runId: string, agent: Agent, question: string): Promise<Result> {
  const { journal, budget, signal } = evaluation;
  const setup = setupOf(agent);
  const key = `${runId}:judge-${hashOf([shapeOf(setup), question]).slice(0, 8)}`;
  for (let count = 1; ; count++) {
    const id = `${key}-${count}`;
    const state = await findState(journal, id);
    if (state?.ending?.status === "done") return resultOf(state, state.ending);
    if (state) continue;
    if (budget.reached || signal.aborted) throw new Error("the budget is spent.");
    const judge = agent.with({ journal, model: modelsOf(setup) });
    return budget.meter(signal, (metered) => judge.run(question, { id, group: evaluation.id, ...metered }));
  }
}
