// From attempts to the figures of a report.
import type { Measured } from "./attempt.ts";
import type { Attempt, Outcome, VariantReport } from "./report.ts";
import { mcnemar, mean, pairedDifference, proportion, sum } from "./statistics.ts";
import type { KnownVariant } from "./variants.ts";

const isScored = (attempt: Attempt | undefined): attempt is Attempt =>
  attempt?.outcome === "right" || attempt?.outcome === "wrong";

export type Tries = Measured[];

/** `measured` has a list for each variant, in the order of the tasks. */
export function summarise(variants: readonly KnownVariant[], measured: readonly Tries[][]): VariantReport[] {
  const [first, ...others] = variants.map((variant, index) => variantReport(variant, measured[index] ?? []));
  return first ? [first, ...others.map((other) => ({ ...other, difference: differenceOf(other, first) }))] : [];
}

/** A task has no score until all its tries have one. Otherwise a partial result would count failures first. */
function combineTries(tries: Tries): Attempt {
  const attempts = tries.map(({ attempt }) => attempt);
  const rank = ({ outcome, score = -1 }: Attempt): number => (outcome === "error" ? -2 : score);
  const worst = attempts.reduce((found, each) => (rank(each) < rank(found) ? each : found));
  return attempts.length > 1 ? { ...worst, tries: attempts } : worst;
}

function variantReport({ name, setup, baseline = false }: KnownVariant, tasks: readonly Tries[]): VariantReport {
  const all = tasks.flat();
  const attempts = tasks.map(combineTries);
  const scores = attempts.flatMap(({ score }) => score ?? []);
  const measured = all.filter(({ attempt }) => isScored(attempt));
  const scored = measured.map(({ attempt }) => attempt);
  const count = (outcome: Outcome): number => attempts.filter((attempt) => attempt.outcome === outcome).length;
  const of = (field: "f1" | "steps" | "tokens" | "usd" | "ms"): number[] => scored.map((one) => one[field] ?? 0);
  const allHave = (field: "f1" | "usd"): boolean =>
    scored.length > 0 && scored.every((one) => one[field] !== undefined);
  // As recorded, where it is: `auto` is resolved by then, and a worker may have another model.
  const seen = (field: "model" | "protocol"): string => [...new Set(all.flatMap((one) => one[field] ?? []))].join(", ");
  return {
    ...{ name, baseline, model: seen("model") || setup.model.spec },
    ...{ protocol: seen("protocol") || setup.protocol, pattern: setup.pattern?.name },
    counts: { right: count("right"), wrong: count("wrong"), error: count("error"), unfinished: count("unfinished") },
    ...(scores.length > 0 && { accuracy: proportion(count("right"), scores.length), score: mean(scores) }),
    ...(all.length > tasks.length &&
      scored.length > 0 && { tryAccuracy: mean(scored.map(({ outcome }) => Number(outcome === "right"))) }),
    f1: allHave("f1") ? mean(of("f1")) : undefined,
    perTask: {
      steps: mean(of("steps")),
      tokens: mean(of("tokens")),
      thoughtTokens: mean(measured.map(({ thoughtTokens }) => thoughtTokens)),
      ms: mean(of("ms")),
      usd: allHave("usd") ? mean(of("usd")) : undefined,
    },
    tokensPerStep: sum(of("tokens")) / (sum(of("steps")) || 1),
    malformed: sum(measured.map(({ malformed }) => malformed)),
    loops: measured.filter(({ stoppedBy }) => stoppedBy === "loop").length,
    limits: measured.filter(({ stoppedBy }) => stoppedBy === "limit").length,
    attempts,
  };
}

function differenceOf(variant: VariantReport, first: VariantReport): VariantReport["difference"] {
  const changes = variant.attempts.flatMap((attempt, index) => {
    const other = first.attempts[index];
    return isScored(attempt) && isScored(other)
      ? [Number(attempt.outcome === "right") - Number(other.outcome === "right")]
      : [];
  });
  if (changes.length === 0) return undefined;
  const better = changes.filter((change) => change > 0).length;
  const worse = changes.filter((change) => change < 0).length;
  const tasks = changes.length;
  return {
    ...pairedDifference(better, worse, tasks),
    against: first.name,
    tasks,
    better,
    worse,
    p: mcnemar(better, worse),
  };
}
