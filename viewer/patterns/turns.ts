import type { Ending } from "../../src/core/record/events.ts";
import type { State } from "../../src/core/record/state.ts";

/** A pattern's keys begin with the number of the user's turn, as in `2/attempt-1`. */
export const turnOf = (key: string): number => Number.parseInt(key, 10);

/** How a turn ended, or how the present one stands. */
export function endingOfTurn(state: State, n: number): Ending | undefined {
  if (n === state.turn.n) return state.ending;
  const next = state.events.filter((event) => event.type === "message" && !event.steer)[n - 1];
  return state.events.slice(0, next?.seq).findLast((event) => event.type === "end")?.ending;
}
