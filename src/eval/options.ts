// The options of `evaluate`, and their checks.

import type { Journal } from "../core/contracts/journal.ts";
import type { Model } from "../core/contracts/model.ts";
import type { JsonObject } from "../core/json.ts";
import type { Usage } from "../core/record/events.ts";
import { checkLimits, priceUnknown } from "../core/step/limits.ts";
import { modelsOf, withMembers } from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { setupOf } from "../runtime/agent.ts";
import type { BudgetLimits } from "./budget.ts";
import { checkToolNames } from "./conversation/calls.ts";
import { isConversation } from "./conversation/script.ts";
import type { Environment } from "./environment.ts";
import type { Attempt } from "./report.ts";
import { type Score, type Scorer, type ScorerName, scorerFor } from "./scoring/scorer.ts";
import { checkTasks, type KnownTask, readTasks, type Task } from "./tasks.ts";
import { type AnyAgent, checkForWorkers, checkVariants, type KnownVariant, misuse, type Variant } from "./variants.ts";

export interface EvaluateOptions {
  /** The path of a JSONL, JSON or CSV file, or the tasks themselves. */
  tasks: string | readonly Task[];
  /**
   * A built-in scorer's name, a function, `commandScorer()` or `judgeScorer()`. Default: `contains` for conversations,
   * `label` for FEVER's labels, `number` if every answer is a number, and otherwise `exact`, with two bare numbers
   * compared by value.
   */
  scorer?: ScorerName | Score | Scorer;
  /**
   * Makes each task an episode, scored by its reward. An interrupted episode starts over. Patterns are refused, since
   * their runs would share one episode.
   */
  environment?: Environment;
  /**
   * The most tokens or US dollars for the whole evaluation, earlier resumes and a judge included. Each run in flight
   * may exceed it by one request. Default: no limit.
   */
  budget?: BudgetLimits;
  /** Tries each task this many times, at most 1,000. A task is right only if every try is. Default 1. */
  repeat?: number;
  /** How many runs are in flight at once. Default 4, or 1 with a `local:` model. */
  concurrency?: number;
  /**
   * Names the evaluation, in up to 64 letters, digits and `_.@-`. An existing one is resumed, or scored again if it
   * has finished. Without an id, an unfinished evaluation of the same tasks and agents is resumed.
   */
  id?: string;
  /** Starts a new evaluation, even if an unfinished one matches. Use it after you change a tool's code. */
  fresh?: boolean;
  /**
   * Queues the tasks for workers, and reports on the runs that have ended. Call again to collect the rest. It needs a
   * PostgreSQL journal and agents with different names, and rules out baselines, `environment` and `budget`.
   */
  detach?: boolean;
  /** Heads the report. Default: "Evaluation of" and the task file, or the first agent's name. */
  title?: string;
  /** Stores all the runs. Default: the first agent's. To resume in another process, it must be on disk. */
  journal?: Journal;
  /** Passed to every run. */
  context?: unknown;
  /** Notes of your own, stored with the evaluation. */
  meta?: JsonObject;
  /** Stops the evaluation. The report then has `incomplete: "interrupted"`. */
  signal?: AbortSignal;
  /** Called at the start, and after each attempt. */
  onProgress?(progress: EvalProgress): void;
}

export interface EvalProgress {
  /** The evaluation's id. */
  id: string;
  resumed: boolean;
  /** The attempts so far, of `total`: tasks times variants times `repeat`. */
  done: number;
  total: number;
  spent: Usage;
  /** The attempt that has just ended. Absent at the start. */
  latest?: Attempt & { variant: string };
}

export interface Plan {
  tasks: KnownTask[];
  variants: KnownVariant[];
  scorer: Scorer;
  concurrency: number;
  repeat: number;
}

const MAX_REPEAT = 1000;
const REWARD: Scorer = { name: "reward", score: () => 0 };

/** Checks the options and the tasks, and fills in the defaults, before any money is spent. */
export async function planOf(subject: AnyAgent | readonly Variant[], options: EvaluateOptions): Promise<Plan> {
  warnOfUnknown("evaluate()", options, [
    "tasks",
    "scorer",
    "environment",
    "budget",
    "repeat",
    "concurrency",
    "id",
    "fresh",
    "detach",
    "title",
    "journal",
    "context",
    "meta",
    "signal",
    "onProgress",
  ]);
  const { environment, budget, detach, signal = new AbortController().signal } = options ?? {};
  const tasks = checkTasks(typeof options?.tasks === "string" ? readTasks(options.tasks) : options?.tasks);
  const variants = checkVariants(subject, options.journal);
  if (environment && options.scorer) throw misuse("An environment's reward is the score. Leave the scorer out.");
  const scorer = environment ? REWARD : scorerFor(options.scorer, tasks);
  const scripted = environment && tasks.find(isConversation);
  if (scripted)
    throw misuse(`${scripted.place} has turns, calls or approvals, which an episode does not use. Remove them.`);
  checkToolNames(tasks, variants);
  const { repeat = 1 } = options;
  if (!Number.isInteger(repeat) || repeat < 1 || repeat > MAX_REPEAT)
    throw misuse(`repeat is a whole number from 1 to ${MAX_REPEAT}.`);
  const patterned = environment && variants.find(({ setup }) => setup.pattern);
  if (patterned) throw misuse(`"${patterned.name}" is a pattern, whose runs would share one episode. Leave it out.`);

  const limits = Object.keys(checkLimits(budget));
  if (limits.some((name) => name !== "tokens" && name !== "usd")) throw misuse("A budget has tokens, usd or both.");
  if (detach) {
    checkForWorkers(variants);
    if (environment) throw misuse("An environment runs on this machine, where workers cannot reach it. Do not detach.");
    if (limits.length > 0)
      throw misuse("Workers cannot keep to a total budget. Limit each run's tokens or cost instead.");
  }
  const setups = [...variants.map(({ setup }) => setup), ...(scorer.judge ? [setupOf(scorer.judge)] : [])];
  const models = new Set(setups.flatMap(withMembers).flatMap(modelsOf));
  for (const model of budget?.usd === undefined ? [] : models) {
    if (!(await model.describe?.({ signal }))?.price) throw priceUnknown(model.spec);
  }
  const isLocal = ({ spec }: Model): boolean => spec.startsWith("local:");
  const { concurrency = [...models].some(isLocal) ? 1 : 4 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1) throw misuse("The concurrency is a whole number, 1 or more.");
  return { tasks, variants, scorer, concurrency, repeat };
}
