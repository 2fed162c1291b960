// What an evaluation found. The viewer reads it too, so this file imports nothing from Node.
import type { RunEvent } from "../core/record/events.ts";

/** An evaluation is a run whose `start.pattern` is this. Its tasks are the runs whose `group` is its id. */
export const EVAL_PATTERN = "eval";
export const REPORT_MARK = "report";

/** `low` to `high` is the 95% interval. */
export type Estimate = { value: number; low: number; high: number };

/** Only `right` and `wrong` are scored. An `error` is the provider's or the scorer's, and is tried again on resume. */
export type Outcome = "right" | "wrong" | "error" | "unfinished";

/** One task under one variant. Long texts are truncated: the run has them in full. */
export type Attempt = {
  taskId: string;
  /** Absent if the run was never started. */
  runId?: string;
  outcome: Outcome;
  /** From 0 to 1. Only 1 is right. */
  score?: number;
  f1?: number;
  answer?: string;
  /** Why there is no answer or no score, such as "loop", "steps limit" or the provider's message. */
  why?: string;
  steps: number;
  tokens: number;
  usd?: number;
  ms: number;
  /** With `repeat`, every try. The other fields are then those of the first that has no score, or else of the worst. */
  tries?: Attempt[];
};

export type VariantReport = {
  name: string;
  baseline: boolean;
  model: string;
  protocol?: string;
  pattern?: string;
  counts: Record<Outcome, number>;
  /** The share of scored tasks that are right, with Wilson's interval. Absent while no task is scored. */
  accuracy?: Estimate;
  /** With `repeat`, a task is right only if all its tries are. This is the share of single tries that are. */
  tryAccuracy?: number;
  /** The mean score, which differs from the accuracy where there is partial credit. */
  score?: number;
  /** The mean word overlap with the expected answers, as HotpotQA defines it. */
  f1?: number;
  /**
   * This variant's accuracy minus the first variant's, on the `tasks` that both have a score for, with Agresti and
   * Min's interval. `better` and `worse` count the tasks on which they differ, and `p` is from McNemar's exact test.
   */
  difference?: Estimate & { against: string; tasks: number; better: number; worse: number; p: number };
  /** Means over the scored runs, a pattern's children included. `usd` is absent when a price is unknown. */
  perTask: { steps: number; tokens: number; thoughtTokens: number; ms: number; usd?: number };
  tokensPerStep: number;
  /** Totals: unreadable replies or invalid calls, runs stopped as a loop, and runs stopped by a limit. */
  malformed: number;
  loops: number;
  limits: number;
  /** In the order of `Report.tasks`. */
  attempts: Attempt[];
};

export type Report = {
  id: string;
  title: string;
  scorer: string;
  /** How often each task was tried, if more than once. */
  repeat?: number;
  /** Set when a model was scripted or replayed, so that the scores are not a live model's. Show it with them. */
  notice?: string;
  /** Why some tasks have no score. Absent when all have one. */
  incomplete?: "budget" | "interrupted" | "errors" | "waiting";
  /** Everything that was spent, failed attempts and a judge included. */
  spent: { tokens: number; usd?: number };
  tasks: { id: string; task: string; expected?: string }[];
  variants: VariantReport[];
};

/** The latest report among an evaluation's events. */
export function reportIn(events: readonly RunEvent[]): Report | undefined {
  const mark = events.findLast((event) => event.type === "mark" && event.name === REPORT_MARK);
  return mark?.type === "mark" ? (mark.data as Report) : undefined;
}

/** How many runs have no score yet. */
export const openRuns = ({ variants }: Pick<Report, "variants">): number =>
  variants
    .flatMap(({ attempts }) => attempts.flatMap((each) => each.tries ?? each))
    .filter(({ score }) => score === undefined).length;
