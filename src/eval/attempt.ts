// One task under one variant: bring its run to an end, unless it has one, and score it.

import type { Journal } from "../core/contracts/journal.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import { asText, clip, type Json } from "../core/json.ts";
import type { Ending } from "../core/record/events.ts";
import { findState } from "../core/record/fold.ts";
import { type Result, resultOf, spentBy } from "../core/record/result.ts";
import type { State } from "../core/record/state.ts";
import { NO_USAGE, tokensOf } from "../core/record/usage.ts";
import { modelsOf } from "../core/step/setup.ts";
import { within } from "../core/wait.ts";
import { requeue } from "../runs/control.ts";
import { type Agent, setupOf } from "../runtime/agent.ts";
import type { Budget } from "./budget.ts";
import { callsOf, faultIn } from "./conversation/calls.ts";
import { expectsCalls } from "./conversation/script.ts";
import { isLeftAsking, replyTo } from "./conversation/user.ts";
import { type Environment, episodeStateIn, playing } from "./environment.ts";
import { countSteps } from "./measure.ts";
import type { Attempt } from "./report.ts";
import { f1Of, type Scorer } from "./scoring/scorer.ts";
import type { KnownTask } from "./tasks.ts";
import { hashOf, type KnownVariant, shapeOf } from "./variants.ts";

/** What all the attempts of an evaluation share. */
export interface Evaluation {
  id: string;
  journal: Journal;
  scorer: Scorer;
  budget: Budget;
  signal: AbortSignal;
  environment?: Environment;
  detach?: boolean;
  context?: unknown;
}

export interface Job {
  /** The id of its first run. */
  key: string;
  task: KnownTask;
  variant: KnownVariant;
  /** Only what is on record counts: nothing is run. */
  isHeld: boolean;
}

export interface Measured {
  attempt: Attempt;
  thoughtTokens: number;
  malformed: number;
  stoppedBy?: string;
  model?: string;
  protocol?: string;
  /** It is with a worker, or waits for a person. */
  waits?: boolean;
  /** It had no run before. */
  isNew: boolean;
}

type Verdict = Pick<Attempt, "outcome" | "score" | "f1" | "why">;

const TEXT_CHARS = 300;
/** The user's own code threw, or the environment broke. */
const NOT_THE_MODEL = /^(plugin|verify|approve|pattern)-error$|^environment-failed$/;

/** An agent that overfills the context would do so again, and leaving those tasks out would flatter it. */
function isError(ending: Ending | undefined): boolean {
  if (ending?.status !== "failed" || ending.error.code === "context-overflow") return false;
  return ending.error.provider !== undefined || NOT_THE_MODEL.test(ending.error.code);
}

/** Whether the run has had its whole chance, and can be scored. */
function isOver(state: State, task: KnownTask): boolean {
  const { ending, events } = state;
  if (episodeStateIn(events).done || isLeftAsking(state, task)) return true;
  if (replyTo(state, task)) return false;
  if (!ending || ending.status === "paused" || isError(ending)) return false;
  return ending.status !== "stopped" || ending.reason !== "cancelled";
}

export async function attempt(evaluation: Evaluation, job: Job): Promise<Measured> {
  const { journal, signal, budget } = evaluation;
  let { state, nextId } = await latestTry(journal, job);
  const isNew = !state;
  let fault: string | undefined;
  const mayRun = (): boolean => !job.isHeld && !signal.aborted && !budget.reached;
  if (!(state && isOver(state, job.task)) && mayRun()) {
    const id = state && canGoOn(evaluation, state) ? state.id : nextId;
    let earlier = id === nextId ? undefined : state;
    for (;;) {
      fault = await advance(evaluation, job, id, earlier);
      state = (await findState(journal, id)) ?? state;
      // Nothing is new if another process has the run.
      const hasMoved = state?.id === id && state.events.length !== earlier?.events.length;
      if (!(state && hasMoved && replyTo(state, job.task) && mayRun())) break;
      earlier = state;
    }
  }
  const { redact } = job.variant.setup;
  const { why, ...verdict } = fault === undefined ? await verdictOn(evaluation, job.task, state) : errorOf(fault);
  const usage = state ? spentBy(state) : NO_USAGE;
  const { steps, malformed } = state ? await countSteps(journal, state) : { steps: 0, malformed: 0 };
  const { ending, prompt, ms = 0 } = state ?? {};
  return {
    attempt: {
      ...{ taskId: job.task.id, runId: state?.id, ...verdict },
      answer: ending?.status === "done" ? clip(asText(ending.answer), TEXT_CHARS) : undefined,
      why: why && clip(redact(why), TEXT_CHARS),
      ...{ steps, tokens: tokensOf(usage), usd: usage.usd, ms },
    },
    ...{ thoughtTokens: usage.thoughtTokens, malformed, isNew, model: prompt?.model, protocol: prompt?.protocol },
    stoppedBy: ending?.status === "stopped" ? ending.reason : undefined,
    waits: state && !replyTo(state, job.task) && (ending ? ending.status === "paused" : state.detached),
  };
}

async function latestTry(journal: Journal, { key, task }: Job): Promise<{ state?: State; nextId: string }> {
  let state: State | undefined;
  for (let count = 1; ; count++) {
    const nextId = count === 1 ? key : `${key}:${count}`;
    const found = state && isOver(state, task) ? undefined : await findState(journal, nextId);
    if (!found) return { state, nextId };
    state = found;
  }
}

/** An episode dies with its process, and a pattern has taken a child's lasting failure as its result. Both start anew. */
function canGoOn({ environment }: Evaluation, { start, ending }: State): boolean {
  return !environment && !(start.pattern && ending?.status === "failed" && ending.error.provider !== "outage");
}

/** Gives the fault, if one kept the run from starting. */
async function advance(
  evaluation: Evaluation,
  job: Job,
  id: string,
  earlier: State | undefined,
): Promise<string | undefined> {
  const { journal, budget, signal, context, environment } = evaluation;
  const { task, variant } = job;
  const overrules = task.approve !== undefined && variant.setup.approve;
  const agent = overrules ? variant.agent.with({ model: modelsOf(variant.setup), approve: undefined }) : variant.agent;
  const reply = earlier && replyTo(earlier, task);
  // For the viewer, until there is a report.
  const expected = task.answer !== undefined && {
    expected: clip(variant.setup.redact(asText(task.answer)), TEXT_CHARS),
  };
  const meta = { ...variant.meta, variant: variant.name, taskId: task.id, ...expected };
  const start = { id, group: evaluation.id, meta };
  try {
    if (earlier && (earlier.detached || evaluation.detach)) {
      const isAtRest = earlier.ending ? earlier.ending.status !== "paused" : !earlier.detached;
      if (reply || isAtRest) await requeue(journal, id, reply);
    } else if (earlier) await budget.meter(signal, (metered) => agent.resume(id, { ...reply, ...metered, context }));
    else if (evaluation.detach) await agent.start(task.task, start);
    else if (!environment)
      await budget.meter(signal, (metered) => agent.run(task.task, { ...start, ...metered, context }));
    else {
      const episode = await within(environment.reset(task, signal), signal);
      const text = `${episode.task ?? task.task}\n\n${episode.observation}`;
      await budget
        .meter(signal, (metered) => playing(variant, episode).run(text, { ...start, ...metered, context }))
        .finally(() => episode.close?.());
    }
  } catch (error) {
    if (signal.aborted || hasCode(error, "run-owned")) return undefined;
    if (environment && !(await journal.find(id))) return messageOf(error);
    throw error;
  }
  return undefined;
}

const errorOf = (why: string): Verdict => ({ outcome: "error", why });

const scored = (score: number): Verdict => ({ outcome: score === 1 ? "right" : "wrong", score });

async function verdictOn(evaluation: Evaluation, task: KnownTask, state: State | undefined): Promise<Verdict> {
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

/** The id follows from the question, so a verdict is paid for once. One that failed is asked for anew. */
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
