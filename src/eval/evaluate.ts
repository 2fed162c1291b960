// An evaluation: every task under every variant, each an ordinary run whose id follows from its position.
// Resuming therefore needs no bookkeeping: it visits every run again, and only scores those that have ended.

import { asText, clip } from "../core/json.ts";
import type { Halt } from "../core/record/endings.ts";
import type { Usage } from "../core/record/events.ts";
import { tokensOf } from "../core/record/usage.ts";
import type { Run } from "../core/step/run.ts";
import { hostOf } from "../runtime/agent.ts";
import { drive, type PlanSource } from "../runtime/driver.ts";
import { attempt, type Measured } from "./attempt.ts";
import { Budget, spentByGroup } from "./budget.ts";
import type { Evaluation } from "./evaluation.ts";
import { type EvalProgress, type EvaluateOptions, type Plan, planOf } from "./options.ts";
import { findRecord, haltOf } from "./record.ts";
import { REPORT_MARK, type Report, reportIn } from "./report.ts";
import { summarise, type Tries } from "./summary.ts";
import type { KnownTask } from "./tasks.ts";
import { type AnyAgent, hashOf, type KnownVariant, shapeIn, type Variant } from "./variants.ts";

/** A variant gets no more runs after this many new ones in a row were errors: its key is wrong, or its server down. */
const ERRORS_IN_A_ROW = 10;
/** Variants alternate in batches of this many tasks, so that a partial result has pairs and prompt caches still hit. */
const BATCH = 10;

/**
 * Runs and scores every task, for one agent or for each of several variants. The first variant is the one that the
 * others are compared with. Throws only before the first run, or if the journal fails: the report's `incomplete`
 * gives any other reason for missing scores.
 */
export async function evaluate(subject: AnyAgent | readonly Variant[], options: EvaluateOptions): Promise<Report> {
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
  const source: PlanSource = first ? { ...own, first } : async () => ({ ...own, events: [{ type: "resume" }] });
  try {
    return reportIn((await drive(hostOf(journal, { signal: options.signal }), id, source)).events) as Report;
  } finally {
    await environment?.close?.();
  }
}

/** Every task has its first try before any has a second. */
function* schedule({ tasks, variants, repeat }: Plan): Generator<[task: number, variant: number, round: number]> {
  for (let round = 0; round < repeat; round++) {
    for (let first = 0; first < tasks.length; first += BATCH) {
      for (let variant = 0; variant < variants.length; variant++) {
        for (let task = first; task < Math.min(tasks.length, first + BATCH); task++) yield [task, variant, round];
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
  const queue = schedule(plan);
  let done = 0;
  onProgress({ done, total, spent: evaluation.budget.spent });
  const work = async (): Promise<void> => {
    for (const [row, column, round] of queue) {
      const lane = lanes[column] as (typeof lanes)[number];
      const { variant } = lane;
      const key = `${evaluation.id}:${column + 1}:${row + 1}${round > 0 ? `.${round + 1}` : ""}`;
      const isSuspended = lane.errors >= ERRORS_IN_A_ROW;
      const measured = await attempt(evaluation, { key, task: tasks[row] as KnownTask, variant, isSuspended });
      (lane.measured[row] as Tries)[round] = measured;
      const { outcome } = measured.attempt;
      if (measured.isNew && outcome !== "unfinished") lane.errors = outcome === "error" ? lane.errors + 1 : 0;
      onProgress({
        done: ++done,
        total,
        spent: evaluation.budget.spent,
        latest: { ...measured.attempt, variant: variant.name },
      });
      // Yields to the event loop. Runs without I/O would otherwise starve signals, lease renewal and the screen.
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
  const scripted = [...new Set(variants.map(({ model }) => model))].filter((spec) => /^(scripted|replay):/.test(spec));
  return {
    scorer: plan.scorer.name,
    ...(plan.repeat > 1 && { repeat: plan.repeat }),
    notice:
      scripted.length > 0
        ? `Not a live model's scores: the replies of ${scripted.join(", ")} were scripted or replayed.`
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
