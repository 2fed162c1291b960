// What a whole evaluation may spend, over all its runs and resumes.

import type { Journal } from "../core/contracts/journal.ts";
import type { Limits, LiveEvent, Usage } from "../core/record/events.ts";
import { addUsage, NO_USAGE, tokensOf } from "../core/record/usage.ts";
import { onAbort } from "../core/wait.ts";

export type BudgetLimits = Pick<Limits, "tokens" | "usd">;

export async function spentByGroup(journal: Journal, group: string): Promise<Usage> {
  return (await journal.list({ group, limit: Infinity })).reduce((sum, run) => addUsage(sum, run.usage), NO_USAGE);
}

export class Budget {
  spent: Usage;
  readonly #limits: BudgetLimits;

  constructor(limits: BudgetLimits, spent: Usage) {
    this.#limits = limits;
    this.spent = spent;
  }

  /** The limit that has been reached, if any. */
  get reached(): keyof BudgetLimits | undefined {
    const { tokens = Infinity, usd = Infinity } = this.#limits;
    if (tokensOf(this.spent) >= tokens) return "tokens";
    return (this.spent.usd ?? 0) >= usd ? "usd" : undefined;
  }

  /**
   * Counts what `work` spends. Once the budget is gone, it is stopped at its next reply and not before, since a request
   * that is cut off is paid for but never recorded.
   */
  async meter<Value>(
    signal: AbortSignal,
    work: (options: { signal: AbortSignal; onEvent(event: LiveEvent): void }) => Promise<Value>,
  ): Promise<Value> {
    const controller = new AbortController();
    const unwatch = onAbort(signal, () => controller.abort());
    const onEvent = (event: LiveEvent): void => {
      if (event.type === "step" || event.type === "aside") this.spent = addUsage(this.spent, event.usage);
      // An answer is paid for, so it may still be checked and end its run.
      const wouldContinue =
        (event.type === "step" && event.answer === undefined) ||
        event.type === "child" ||
        (event.type === "check" && event.problem !== undefined);
      if (wouldContinue && this.reached) controller.abort();
    };
    return work({ signal: controller.signal, onEvent }).finally(unwatch);
  }
}
