// Folding a whole conversation again for each message would take quadratic time, so its state is cached between turns.
// The journal stays the source of truth: it is read for newer events before a cached state is used.
import type { Journal } from "../core/contracts/journal.ts";
import { apply, stateOf } from "../core/record/fold.ts";
import type { State } from "../core/record/state.ts";

const MAX_KEPT = 256;
/** Held weakly, so that they cost no memory that something else needs. */
const kept = new WeakMap<Journal, Map<string, WeakRef<State>>>();

/** Nothing else may use `state` afterwards. Only a finished turn is kept, so no call ever runs from a kept input. */
export function keepState(journal: Journal, state: State): void {
  if (state.ending?.status !== "done") return;
  const states = kept.get(journal) ?? new Map<string, WeakRef<State>>();
  kept.set(journal, states.set(state.id, new WeakRef(state)));
  const [oldest = ""] = states.keys();
  if (states.size > MAX_KEPT) states.delete(oldest);
}

/** The present state of a run, for its owner alone. */
export async function takeState(journal: Journal, id: string): Promise<State> {
  const state = kept.get(journal)?.get(id)?.deref();
  kept.get(journal)?.delete(id);
  if (!state) return stateOf(journal, id);
  const [last, ...news] = await journal.read(id, state.events.length - 1);
  // The run may have been deleted, and its id used again, or a caller may have changed the answer that it was given.
  if (JSON.stringify(last) !== JSON.stringify(state.events.at(-1))) return stateOf(journal, id);
  for (const event of news) apply(state, event);
  return state;
}
