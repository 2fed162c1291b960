// An evaluation: every task under every variant, each an ordinary run whose id follows from its place.
// So resuming needs no bookkeeping. It is the same walk again, in which a run that has ended is only scored.

import type { Journal } from "../core/contracts/journal.ts";
import type { Model } from "../core/contracts/model.ts";
import { asText, clip, type JsonObject } from "../core/json.ts";
import type { Halt } from "../core/record/endings.ts";
import type { Usage } from "../core/record/events.ts";
import { tokensOf } from "../core/record/usage.ts";
import { checkLimits, priceUnknown } from "../core/step/limits.ts";
import type { Run } from "../core/step/run.ts";
import { modelsOf, withMembers } from "../core/step/setup.ts";
import { warnOfUnknown } from "../core/unknown-options.ts";
import { hostOf, setupOf } from "../runtime/agent.ts";
import { drive, type Opening } from "../runtime/driver.ts";
import { attempt, type Evaluation, type Measured } from "./attempt.ts";
import { Budget, type BudgetLimits, spentByGroup } from "./budget.ts";
import { checkToolNames } from "./conversation/calls.ts";
import { isConversation } from "./conversation/script.ts";
import type { Environment } from "./environment.ts";
import { findRecord, haltOf } from "./record.ts";
import { type Attempt, REPORT_MARK, type Report, reportIn } from "./report.ts";
import { type Score, type Scorer, type ScorerName, scorerFor } from "./scoring/scorer.ts";
import { summarise, type Tries } from "./summary.ts";
import { checkTasks, type KnownTask, readTasks, type Task } from "./tasks.ts";
import {
  type AnyAgent,
  checkForWorkers,
  checkVariants,
  hashOf,
  type KnownVariant,
  misuse,
  shapeIn,
  type Variant,
} from "./variants.ts";

export interface EvaluateOptions {
  /** A file's path, or the tasks themselves. */
  tasks: string | readonly Task[];
  /** Default: `contains` for conversations, `label` for FEVER's labels, `number` if every answer is one, and otherwise `exact`. */
  scorer?: ScorerName | Score | Scorer;
  /** Makes each task an episode, scored by its reward. */
  environment?: Environment;
  /** For the whole evaluation, earlier resumes and a judge included. */
  budget?: BudgetLimits;
  /** Tries each task this many times. It is right only if every try is. Default 1. */
  repeat?: number;
  /** Runs at once. Default 4, or 1 with a `local:` model. */
  concurrency?: number;
  /** Resumes or rescores this evaluation, or starts it. Without it, an unfinished one of the same kind is resumed. */
  id?: string;
  /** Start anew, even if there is an unfinished one. */
  fresh?: boolean;
  /** Queues the tasks for workers, and reports on what has ended. Call again to collect the rest. */
  detach?: boolean;
  title?: string;
  /** Default: the first agent's. */
  journal?: Journal;
  /** Passed to every run. */
  context?: unknown;
  /** Notes of your own, stored with the evaluation. */
  meta?: JsonObject;
  signal?: AbortSignal;
  /** Called at the start, and after each attempt. */
  onProgress?(progress: EvalProgress): void;
}

export interface EvalProgress {
  id: string;
  resumed: boolean;
  done: number;
  total: number;
  spent: Usage;
  latest?: Attempt & { variant: string };
}

interface Plan {
  tasks: KnownTask[];
  variants: KnownVariant[];
  scorer: Scorer;
  concurrency: number;
  repeat: number;
}

/** A variant gets no more runs after this many new ones in a row were errors: its key is wrong, or its server down. */
const ERRORS_IN_A_ROW = 10;
/** Variants take turns of this many tasks, so that a partial result has pairs, and yet a cached prompt is used again. */
const TURN = 10;
const MAX_REPEAT = 1000;
const REWARD: Scorer = { name: "reward", score: () => 0 };

/** Throws only before the first run, or if the journal fails. Any other ending is in the report's `incomplete`. */
export async function evaluate(subject: AnyAgent | readonly Variant[], options: EvaluateOptions): Promise<Report> {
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
  const plan = await planOf(subject, options);
  const { tasks, variants, scorer } = plan;
  const { environment, detach, context } = options;
  const { agent, setup } = variants[0] as KnownVariant;
  const { journal } = agent;
  const title = setup.redact(
    options.title ?? `Evaluation of ${typeof options.tasks === "string" ? options.tasks : agent.name}`,
  );
  const fingerprint = hashOf([
    tasks.map(({ task, data, followUps, approve }) => {
      if (environment) return [task, data];
      return followUps || approve !== undefined ? [task, followUps, approve] : task;
    }),
    await Promise.all(variants.map(async ({ name, setup }) => [name, await shapeIn(setup, context)])),
  ]);
  const { id, first } = await findRecord(journal, { ...options, title, fingerprint });
  const work = async (run: Run): Promise<Halt> => {
    const budget = new Budget(options.budget ?? {}, await spentByGroup(journal, id));
    const evaluation: Evaluation = { id, journal, scorer, budget, signal: run.signal, environment, detach, context };
    const measured = await attemptAll(evaluation, plan, run, (progress) =>
      options.onProgress?.({ id, resumed: !first, ...progress }),
    );
    const report: Report = { id, title, ...reportOf(evaluation, plan, measured, await spentByGroup(journal, id)) };
    const key = `${REPORT_MARK}-${run.state.events.length}`;
    await run.record([{ type: "mark", key, name: REPORT_MARK, data: JSON.parse(JSON.stringify(report)) }]);
    return haltOf(report, budget.reached);
  };
  // The agent's plugins are for the runs of its tasks, not for this one.
  const own = { setup: { ...setup, plugins: [] }, work };
  const opening: Opening = first ? { ...own, first } : async () => ({ ...own, events: [{ type: "resume" }] });
  try {
    return reportIn((await drive(hostOf(journal, { signal: options.signal }), id, opening)).events) as Report;
  } finally {
    await environment?.close?.();
  }
}

/** Refuses whatever can be refused before money is spent. */
async function planOf(subject: AnyAgent | readonly Variant[], options: EvaluateOptions): Promise<Plan> {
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

/** Every task has its first try before any has a second. */
function* places({ tasks, variants, repeat }: Plan): Generator<[task: number, variant: number, round: number]> {
  for (let round = 0; round < repeat; round++) {
    for (let first = 0; first < tasks.length; first += TURN) {
      for (let variant = 0; variant < variants.length; variant++) {
        for (let task = first; task < Math.min(tasks.length, first + TURN); task++) yield [task, variant, round];
      }
    }
  }
}

async function attemptAll(
  evaluation: Evaluation,
  plan: Plan,
  run: Run,
  onProgress: (progress: Omit<EvalProgress, "id" | "resumed">) => void,
): Promise<Tries[][]> {
  const { tasks, variants, concurrency, repeat } = plan;
  const lanes = variants.map((variant) => ({ variant, errors: 0, measured: tasks.map((): Tries => []) }));
  const total = tasks.length * variants.length * repeat;
  const queue = places(plan);
  let done = 0;
  onProgress({ done, total, spent: evaluation.budget.spent });
  const work = async (): Promise<void> => {
    for (const [row, column, round] of queue) {
      const lane = lanes[column] as (typeof lanes)[number];
      const { variant } = lane;
      const key = `${evaluation.id}:${column + 1}:${row + 1}${round > 0 ? `.${round + 1}` : ""}`;
      const isHeld = lane.errors >= ERRORS_IN_A_ROW;
      const measured = await attempt(evaluation, { key, task: tasks[row] as KnownTask, variant, isHeld });
      (lane.measured[row] as Tries)[round] = measured;
      const { outcome } = measured.attempt;
      if (measured.isNew && outcome !== "unfinished") lane.errors = outcome === "error" ? lane.errors + 1 : 0;
      onProgress({
        done: ++done,
        total,
        spent: evaluation.budget.spent,
        latest: { ...measured.attempt, variant: variant.name },
      });
      // Runs that never wait would otherwise keep signals, leases and the screen from their turn.
      await new Promise(setImmediate);
    }
  };
  const workers = Array.from({ length: Math.min(concurrency, total) }, work);
  try {
    await Promise.all(workers);
  } catch (error) {
    run.cancel();
    await Promise.allSettled(workers);
    throw error;
  }
  return lanes.map(({ measured }) => measured);
}

function reportOf(evaluation: Evaluation, plan: Plan, measured: Tries[][], spent: Usage): Omit<Report, "id" | "title"> {
  const variants = summarise(plan.variants, measured);
  const { redact } = (plan.variants[0] as KnownVariant).setup;
  const shown = (text: string): string => clip(redact(text), 300);
  const staged = [...new Set(variants.map(({ model }) => model))].filter((spec) => /^(scripted|replay):/.test(spec));
  return {
    scorer: plan.scorer.name,
    ...(plan.repeat > 1 && { repeat: plan.repeat }),
    notice:
      staged.length > 0
        ? `Not a live model's scores: the replies of ${staged.join(", ")} were scripted or replayed.`
        : undefined,
    incomplete: causeOf(evaluation, measured.flat(2)),
    spent: { tokens: tokensOf(spent), usd: spent.usd },
    tasks: plan.tasks.map(({ id, task, followUps = [], answer }) => ({
      id,
      task: shown([task, ...followUps].join("\n")),
      expected: answer === undefined ? undefined : shown(asText(answer)),
    })),
    variants,
  };
}

function causeOf({ signal, budget }: Evaluation, measured: readonly Measured[]): Report["incomplete"] {
  const open = measured.filter(({ attempt }) => attempt.score === undefined);
  if (open.length === 0) return undefined;
  if (signal.aborted) return "interrupted";
  if (budget.reached) return "budget";
  if (open.some(({ waits, attempt }) => waits && attempt.outcome !== "error")) return "waiting";
  return open.some(({ attempt }) => attempt.outcome === "error") ? "errors" : "interrupted";
}
