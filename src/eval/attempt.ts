// One task under one variant: start or resume its run, unless the run has finished, and measure it.

import type { Journal } from "../core/contracts/journal.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import { asText, clip } from "../core/json.ts";
import { findState } from "../core/record/fold.ts";
import { spentBy } from "../core/record/result.ts";
import type { State } from "../core/record/state.ts";
import { NO_USAGE, tokensOf } from "../core/record/usage.ts";
import { modelsOf } from "../core/step/setup.ts";
import { within } from "../core/wait.ts";
import { requeue } from "../runs/control.ts";
import { replyTo } from "./conversation/user.ts";
import { withEpisode } from "./environment.ts";
import type { Evaluation } from "./evaluation.ts";
import { countSteps } from "./measure.ts";
import type { Attempt } from "./report.ts";
import type { KnownTask } from "./tasks.ts";
import type { KnownVariant } from "./variants.ts";
import { errorOf, isOver, verdictOn } from "./verdict.ts";

export interface Job {
  /** The id of its first run. */
  key: string;
  task: KnownTask;
  variant: KnownVariant;
  /** Its variant had too many errors in a row. A recorded run is scored, and nothing is run. */
  isSuspended: boolean;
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

const TEXT_CHARS = 300;
export async function attempt(evaluation: Evaluation, job: Job): Promise<Measured> {
  const { journal, signal, budget } = evaluation;
  let { state, nextId } = await latestTry(journal, job);
  const isNew = !state;
  let fault: string | undefined;
  const mayRun = (): boolean => !job.isSuspended && !signal.aborted && !budget.reached;
  if (!(state && isOver(state, job.task)) && mayRun()) {
    const id = state && canResume(evaluation, state) ? state.id : nextId;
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

/** An episode ends with its process, and a pattern keeps a child's permanent failure. Both need a new run. */
function canResume({ environment }: Evaluation, { start, ending }: State): boolean {
  return !environment && !(start.pattern && ending?.status === "failed" && ending.error.provider !== "outage");
}

/** Starts or resumes the run. Returns a message if the environment kept it from starting. */
async function advance(
  evaluation: Evaluation,
  job: Job,
  id: string,
  earlier: State | undefined,
): Promise<string | undefined> {
  const { journal, budget, signal, context, environment } = evaluation;
  const { task, variant } = job;
  const taskDecides = task.approve !== undefined && variant.setup.approve;
  const agent = taskDecides
    ? variant.agent.with({ model: modelsOf(variant.setup), approve: undefined })
    : variant.agent;
  const reply = earlier && replyTo(earlier, task);
  // For the viewer, until there is a report.
  const expected = task.answer !== undefined && {
    expected: clip(variant.setup.redact(asText(task.answer)), TEXT_CHARS),
  };
  const meta = { ...variant.meta, variant: variant.name, taskId: task.id, ...expected };
  const start = { id, group: evaluation.id, meta };
  try {
    if (earlier && (earlier.detached || evaluation.detach)) {
      const hasStopped = earlier.ending ? earlier.ending.status !== "paused" : !earlier.detached;
      if (reply || hasStopped) await requeue(journal, id, reply);
    } else if (earlier) await budget.meter(signal, (metered) => agent.resume(id, { ...reply, ...metered, context }));
    else if (evaluation.detach) await agent.start(task.task, start);
    else if (!environment)
      await budget.meter(signal, (metered) => agent.run(task.task, { ...start, ...metered, context }));
    else {
      const episode = await within(environment.reset(task, signal), signal);
      const text = `${episode.task ?? task.task}\n\n${episode.observation}`;
      await budget
        .meter(signal, (metered) => withEpisode(variant, episode).run(text, { ...start, ...metered, context }))
        .finally(() => episode.close?.());
    }
  } catch (error) {
    if (signal.aborted || hasCode(error, "run-owned")) return undefined;
    if (environment && !(await journal.find(id))) return messageOf(error);
    throw error;
  }
  return undefined;
}
