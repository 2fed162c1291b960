// What a reflection made of its attempts, read from its marks by the rule in src/patterns/reflect.ts.
import type { Json } from "../../src/core/json.ts";
import type { State } from "../../src/core/record/state.ts";
import { endingOfTurn } from "./turns.ts";

export interface Attempt {
  key: string;
  round: number;
  /** What the check said against it. */
  failure?: string;
  /** Endless if it passed the check. */
  score: number;
}

export function attemptsOf({ start, children, marks, events }: State, turn: number): Attempt[] {
  const attempts: Attempt[] = [];
  for (let round = 1; start.pattern === "reflect" && children.has(`${turn}/attempt-${round}`); round++) {
    const key = `${turn}/attempt-${round}`;
    const check = marks.get(`${turn}/check-${round}`) as { verdict?: Json } | undefined;
    const critique = marks.get(`${turn}/critique-${round}`) as { score: number } | undefined;
    const answered = events.some((event) => event.type === "child-end" && event.key === key && event.status === "done");
    if (check?.verdict === true) attempts.push({ key, round, score: Infinity });
    else if (answered)
      attempts.push({
        key,
        round,
        score: critique?.score ?? -1,
        failure: check && String(check.verdict || "It is wrong."),
      });
  }
  return attempts;
}

/** The one whose answer the turn gave: the first with the best score. */
export function chosenAttempt(state: State, turn: number): Attempt | undefined {
  const [best] = attemptsOf(state, turn).sort((a, b) => b.score - a.score);
  return best && endingOfTurn(state, turn)?.status === "done" ? best : undefined;
}
