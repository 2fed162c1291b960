import { ThoughtloopError } from "../errors.ts";
import type { Limits, RunLimit, Usage } from "../record/events.ts";
import type { State } from "../record/state.ts";
import { tokensOf } from "../record/usage.ts";

export const DEFAULT_STEPS = 20;
export const SCRIPT_LIMITS = { scriptCalls: 1000, scriptMs: 10_000, scriptMb: 128 };
const UNITS: Record<RunLimit, string> = { steps: "steps", tokens: "tokens", usd: "US dollars", timeMs: "ms" };

/** A run, or an ancestor of it, whose `tokens` and `usd` bind it. */
export interface Budget {
  limits: Limits;
  spent(): Usage | Promise<Usage>;
}

export interface Reached {
  limit: RunLimit;
  why: string;
}

export function reached(limit: RunLimit, limits: Limits): Reached {
  return { limit, why: `Stopped at the limit of ${limits[limit] ?? DEFAULT_STEPS} ${UNITS[limit]}, with no answer.` };
}

export function turnLimitReached({ limits, turn }: State): Reached | undefined {
  if (turn.steps >= (limits.steps ?? DEFAULT_STEPS)) return reached("steps", limits);
  if (turn.ms >= (limits.timeMs ?? Infinity)) return reached("timeMs", limits);
  return undefined;
}

/** Why the latest script may make no more calls, if its results have filled their share of its memory. */
export function resultsOverLimit({ limits, steps }: State): string | undefined {
  // A result is copied several times on its way, and the journal keeps it even if the script does not.
  const most = Math.min(limits.scriptMb ?? SCRIPT_LIMITS.scriptMb, 1024) * 250_000;
  let chars = 0;
  for (const { observation } of steps.at(-1)?.actions ?? [])
    chars += observation?.chars ?? observation?.text.length ?? 0;
  return chars > most ? `its results may have only ${most} characters in all` : undefined;
}

export async function budgetSpent(budgets: readonly Budget[]): Promise<Reached | undefined> {
  for (const budget of budgets) {
    const { tokens = Infinity, usd = Infinity } = budget.limits;
    if (tokens === Infinity && usd === Infinity) continue;
    const usage = await budget.spent();
    if (tokensOf(usage) >= tokens) return reached("tokens", budget.limits);
    if ((usage.usd ?? 0) >= usd) return reached("usd", budget.limits);
  }
  return undefined;
}

/** Gives the limits that are set. JSON cannot hold `Infinity`, so the largest safe integer stands for it. */
export function checkLimits(limits: Limits = {}): Limits {
  const entries = Object.entries(limits).filter(([, value]) => value !== undefined);
  const names = Object.keys({ ...UNITS, ...SCRIPT_LIMITS });
  for (const [name, value] of entries) {
    if (!names.includes(name))
      throw new ThoughtloopError("invalid-limit", `There is no limit "${name}". Use one of ${names.join(", ")}.`);
    if (typeof value !== "number" || !(value > 0)) {
      throw new ThoughtloopError("invalid-limit", `The limit "${name}" must be a number above 0, not ${value}.`);
    }
  }
  return Object.fromEntries(entries.map(([name, value]) => [name, Math.min(value, Number.MAX_SAFE_INTEGER)]));
}

export function priceUnknown(model: string): ThoughtloopError {
  const fix = "Give it in createModel or in the file that THOUGHTLOOP_PRICES names, or limit tokens instead.";
  return new ThoughtloopError("price-unknown", `A usd limit needs the price of ${model}, which is unknown. ${fix}`);
}
