// A run's counts are read from the journal, so that it does not matter which process or worker made the run.
import type { Journal } from "../core/contracts/journal.ts";
import { findState } from "../core/record/fold.ts";
import type { State } from "../core/record/state.ts";

interface Counts {
  steps: number;
  /** Replies that could not be read, or that called a tool wrongly. */
  malformed: number;
}

/** Over the run and its children. The steps that a fork shares are counted for its source only. */
export async function countSteps(journal: Journal, state: State): Promise<Counts> {
  const own = state.history.flatMap((entry) =>
    entry.type === "step" && entry.event.seq > (state.fork?.seq ?? 0) ? [entry] : [],
  );
  const malformed = own.filter(
    ({ step, event }) =>
      event.fault !== undefined || step.actions.some(({ observation }) => observation?.error === "invalid"),
  );
  const counts = { steps: own.length, malformed: malformed.length };
  for (const { runId } of state.children.values()) {
    const child = await findState(journal, runId);
    const more = child && (await countSteps(journal, child));
    counts.steps += more?.steps ?? 0;
    counts.malformed += more?.malformed ?? 0;
  }
  return counts;
}
